"""Makes the file that fills a project, and gives a tenth of its runs a review."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.scale.variety import vary
from benchmarks.throughput.agents import Counts, Request, generate
from benchmarks.throughput.measuring import wait_until
from benchmarks.throughput.ours import PROJECT, RunningMisstep
from tests.server import Installation

# Inserting reviews with SQL is much quicker than the API. The analysis then copies them to runs.
_ADD_REVIEWS = """
    WITH chosen AS (
        SELECT first_trace_id AS run, 1 + floor(random() * step_count)::int AS origin,
            row_number() OVER () AS place
        FROM traces_app_run WHERE outcome = 'failure' AND NOT reviewed AND step_count > 0
        ORDER BY trace_id
        LIMIT (SELECT count(*) / 10 - count(*) FILTER (WHERE reviewed) FROM traces_app_run)
    ), reviews AS (
        INSERT INTO traces_app_review (
            trace_id, reviewer, origin_anchor, cause_id, note, suggestions, suggestion_taken,
            contributing_anchors, overruled, in_bulk, is_final, created_at
        )
        SELECT run, reviewer, anchors[1],
            causes[1 + floor(cardinality(causes) * random() ^ 2)::int],
            'It tried a call again that could not work.',
            jsonb_build_array(jsonb_build_object('anchor', anchors[1], 'cause', NULL)), 1,
            '{}', '[]', false, false, clock_timestamp()
        FROM chosen JOIN traces_app_step ON (run_id, number) = (run, origin),
            (SELECT array_agg(id) AS causes FROM traces_app_cause) AS listed,
            unnest(CASE WHEN place % 10 = 0 THEN ARRAY['one', 'two'] ELSE ARRAY['one'] END)
                AS reviewer
    )
    UPDATE traces_app_trace SET revision = revision + 1, due_at = now()
    WHERE id IN (SELECT run FROM chosen)
"""
_REQUEST_JOBS = """
    UPDATE traces_app_job SET requests = requests + 1, due_at = now()
    WHERE kind LIKE 'check%' OR kind = 'update_rollups'
"""
_STALE_TASKS = "SELECT FROM metrics_app_rolledproject WHERE stale_task_types <> '{}'"
_AWAITING_VACUUM = """
    SELECT FROM pg_stat_user_tables
    WHERE relname IN ('traces_app_trace', 'traces_app_run', 'traces_app_step')
        AND greatest(n_dead_tup, n_ins_since_vacuum) > 1000 + 0.03 * n_live_tup
    UNION ALL SELECT FROM pg_stat_progress_vacuum
"""


def varied(spans: int, seed: int) -> Iterator[Request]:
    return generate(spans, seed=seed, vary=vary)


def write_spans(path: Path, spans: int) -> Counts:
    """As the OpenTelemetry Collector's file exporter does: each request after its length."""
    counts = Counts()
    with path.open("wb") as file:
        for request in varied(spans, seed=spans):
            file.write(len(request.body).to_bytes(4) + request.body)
            counts += request.counts
    return counts


def wait_for_jobs(installation: Installation, misstep: RunningMisstep) -> None:
    """Asks for the checks first, since rows that were written with SQL have asked for none."""
    misstep.database.execute(_REQUEST_JOBS)
    api = installation.api(PROJECT)
    wait_until(lambda: not api.get("status").json()["pending_jobs"], "jobs are still pending")
    wait_until(lambda: not misstep.database.execute(_STALE_TASKS).rowcount, "rollups are behind")


def wait_for_autovacuum(misstep: RunningMisstep) -> None:
    """Nothing is vacuumed by hand, because a user would not do that either."""
    wait_until(
        lambda: not misstep.database.execute(_AWAITING_VACUUM).rowcount, "autovacuum is behind"
    )


def add_reviews(installation: Installation, misstep: RunningMisstep) -> None:
    """One reviewed run in ten gets a second opinion."""
    installation.api(PROJECT).get("causes").raise_for_status()  # creates the default causes
    misstep.database.execute(_ADD_REVIEWS)
    wait_until(misstep.has_analysed, "not every reviewed run was analysed again")
