"""A large comparison works from sums and rollups, and says what a small one would."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from metrics_app.figures.rollups import jobs
from metrics_app.pilot import measuring, pair_list
from metrics_app.pilot.changes import find_changes
from metrics_app.pilot.comparing import compare, what_changed
from metrics_app.pilot.sides import Sides
from review_app.reviews.sampling import draw
from tests.cast import NOON, make_runs
from tests.metrics_app.figures.test_rollups import roll_up, rounded, without_rollups
from traces_app.filtering.selection import Selection
from traces_app.models import Purpose


def random_runs(count, outcomes=("success", "success", "failure")):
    rng = Random(0)
    for _ in range(count):
        variant, calls = rng.choice(["v1", "v2"]), rng.randrange(6)
        yield {
            "variant": variant,
            "environment": rng.choice([None, "staging"]),
            "task_type": rng.choice(["refund", "lookup"]),
            "task_id": rng.choice([None, str(rng.randrange(50)), str(rng.randrange(50))]),
            "occurred_at": NOON + timedelta(hours=rng.randrange(48)),
            "outcome": rng.choice(outcomes),
            "outcome_basis": rng.choice(["api", "api", "inferred"]),
            "stop": rng.choice(["correct", "late", "unknown"]),
            "has_loop": rng.choice([None, True, False, False]),
            "agent_steps": rng.randrange(12),
            "calls_judged": calls,
            "calls_worked": sum(rng.random() < (0.9, 0.8)[variant == "v2"] for _ in range(calls)),
            "cost": rng.choice([None, rng.lognormvariate(-4, 1)]),
            "interventions": rng.randrange(3),
            "first_intervention": rng.choice([None, 0, 4]),
        }


def use_sums(monkeypatch):
    monkeypatch.setattr(measuring, "FEW_RUNS", 0)
    monkeypatch.setattr(measuring, "MIN_RUNS", 1)


@pytest.mark.parametrize(
    ("basis", "asked"),
    [
        ("known", {"baseline": "v1", "candidate": "v2"}),
        ("stated", {"split": "2026-03-03T06:30"}),
        ("sample", {"baseline": "v2", "candidate": "v1"}),
    ],
)
def test_sums_give_the_figures_and_about_the_p_values_of_runs(project, monkeypatch, basis, asked):
    unknown = () if basis == "known" else ("unknown",) * 2
    make_runs(project, random_runs(400, ("success", "success", "failure", *unknown)))
    if basis == "sample":
        draw(project, project.runs.all(), Purpose.GRADE, 100)
    sides = Sides.of(Selection(project), **asked)
    by_run = find_changes(sides)

    use_sums(monkeypatch)
    summed = find_changes(sides)

    assert by_run[0].basis == basis
    for exact, found in zip(by_run, summed, strict=True):
        assert (found.p_value or 0) == pytest.approx(exact.p_value or 0, rel=0.3, abs=1e-4)
        assert rounded(replace(found, p_value=exact.p_value), 5) == rounded(exact, 5)


def test_two_variants_are_read_from_rollups_while_those_hold_just_their_runs(project, monkeypatch):
    use_sums(monkeypatch)
    monkeypatch.setattr(jobs, "MIN_RUNS", 1)
    make_runs(project, random_runs(200))
    roll_up(project)

    def is_stored(variants, **filters):
        def answer():
            sides = Sides.of(Selection.of(project, filters), *variants)
            return rounded([what_changed(sides), compare(sides)])

        with CaptureQueriesContext(connection) as queries:
            stored = answer()
        with without_rollups():
            assert stored == answer()
        return not any("is_new" in query["sql"] for query in queries)

    assert is_stored(["v1", "v2"], since="2026-01-01")
    assert is_stored(["v2", "v1"], environment="(none)")
    assert not is_stored(["v1", "v2"], since="2026-03-03")
    # These lower a task type's minimum, and mark no task type as changed.
    make_runs(project, [{"outcome": "success", "agent_steps": 1}] * 60)
    assert not is_stored(["v1", "v2"])


def test_an_early_page_of_pairs_is_that_of_the_whole_list(project):
    make_runs(project, random_runs(200))
    sides = Sides.of(Selection(project), "v1", "v2")
    pairs = pair_list.PairList(sides, lambda pair: pair.cell != "disrupted")

    whole = pairs[0:10_000]

    assert (len(whole), whole[:6]) == (len(pairs), pairs[0:3] + pairs[3:6])
