"""Whatever happens to a project, its figures from rollups equal those that are added up live."""

from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from itertools import count
from random import Random
from unittest.mock import patch

import msgspec
import pytest
from django.db import connection, transaction
from django.db.models import F, Q
from django.utils import timezone

from ingest.storage import store_traces
from metrics_app.analysis import drain
from metrics_app.figures.alike_trials import sum_tasks
from metrics_app.figures.breakdown import break_down
from metrics_app.figures.extents import extents
from metrics_app.figures.latency import MAX_ERROR, latencies
from metrics_app.figures.metrics import SPLITS, measure
from metrics_app.figures.releases import releases
from metrics_app.figures.rollups import due, jobs, storing
from metrics_app.figures.rollups.listed import ROLLUPS, TASK_ROLLUPS
from metrics_app.figures.rollups.rollup import WATCHED_COLUMNS
from metrics_app.figures.sections import SECTIONS
from metrics_app.figures.tallies import tallies_by
from metrics_app.figures.tools import failing_tools, tools
from metrics_app.models import ChangedHour, RolledProject, RollupRow
from metrics_app.pilot import measuring
from metrics_app.pilot.comparing import compare, what_changed
from metrics_app.pilot.critic import judge_critic
from metrics_app.pilot.scores import score_names
from metrics_app.pilot.sides import Sides
from review_app.causes.editing import merge_cause
from review_app.causes.report import causes_report
from review_app.reviews.sampling import draw
from tests.cast import NOON, Script, make_runs, record
from tests.thorough import IS_THOROUGH
from traces_app.database.deletion import delete_project, delete_trace
from traces_app.database.pending import change_settings, status
from traces_app.entries.causes import project_causes
from traces_app.entries.entering import add_score, set_labels, set_outcome
from traces_app.entries.reviews import save_review
from traces_app.filtering.selection import Selection
from traces_app.jobs.requesting import request_job
from traces_app.jobs.running import finish_jobs
from traces_app.models import Purpose, Step
from traces_app.project_settings import TaskTypeSettings, ToolSettings

START = NOON.replace(day=7, hour=15)  # clocks in New York go forward on 8 March
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"]


@pytest.fixture(autouse=True)
def _roll_up_small_projects(monkeypatch):
    monkeypatch.setattr(jobs, "MIN_RUNS", 1)
    monkeypatch.setattr(storing, "BUSY_DAY_RUNS", 12)
    monkeypatch.setattr(measuring, "MIN_RUNS", 1)
    monkeypatch.setattr(measuring, "FEW_RUNS", 0)


@contextmanager
def without_rollups():
    with transaction.atomic():
        RolledProject.objects.all().delete()
        yield
        transaction.set_rollback(True)


def roll_up(project):
    jobs.update_rollups(project)
    jobs.fill_rollups(project)


class History:
    """Each method in `EVENTS` is something that can happen to a project."""

    EVENTS = (
        *("ingest", "late_spans", "review", "grade", "score", "relabel", "merge_causes"),
        *("change_a_setting", "delete", "kill_the_job", "roll_up_some_hours"),
    )

    def __init__(self, project, rng):
        self.project, self.rng, self.unfinished = project, rng, []

    def moment(self):
        return START + timedelta(minutes=self.rng.choice([15, 60, 60]) * self.rng.randrange(48))

    def ingest(self, runs=3):
        for script in (self._script() for _ in range(runs)):
            if self.rng.random() < 0.2:  # the root comes first, and its steps later
                self.unfinished.append(script)
            spans = [script.root(), *script.spans[: 2 if script in self.unfinished else None]]
            if self.rng.random() < 0.15:
                spans[0].status.code, spans[0].status.message = 2, self.rng.choice(["Oh", "No"])
            request = script.request(spans)
            if self.rng.random() < 0.1:
                for span in request.resource_spans[0].scope_spans[0].spans:
                    span.start_time_unix_nano = span.end_time_unix_nano = 0
            store_traces(self.project, request)

    def late_spans(self):
        for script in self.unfinished[:2]:
            script.spans[-1].start_time_unix_nano -= 3600 * 10**9  # which moves the run's start
            store_traces(self.project, script.request(script.spans))
        del self.unfinished[:2]

    def review(self):
        for run in (self._run() for _ in range(4)):
            save_review(
                run.first_trace,
                "ana",
                origin_anchor=self.rng.choice(list(run.steps.all())).anchors[0],
                cause=self.rng.choice([None, *project_causes(self.project)[:3]]),
                outcome=self.rng.choice([None, "success", "failure"]),
                overruled=[(each.kind, None) for each in run.findings.all()[:1]],
            )

    def grade(self):
        for pk in draw(self.project, self.project.runs.filter(pk=self._run().pk), Purpose.GRADE, 1):
            if self.rng.random() < 0.7:
                set_outcome(self.project.traces.get(pk=pk), "success")

    def score(self):
        for _ in range(12):
            add_score(self._run().first_trace, "critic", self.rng.choice([-1, 0.1, 1 / 3]))

    def relabel(self):
        name = self.rng.choice(["task_type", "task_id", "variant"])
        set_labels(self._run().first_trace, {name: self.rng.choice(["refund", "1", "v1"])})

    def merge_causes(self):
        first, second, *_ = project_causes(self.project)
        merge_cause(self.project, first.key, second.key)

    def change_a_setting(self):
        change = self.rng.choice(
            [
                {"renamed_types": {"lookup": "refund"}},
                {"task_types": {"lookup": TaskTypeSettings(min_steps=2)}},
                {"tools": {"get": ToolSettings(empty_is_failure=True, polls=True)}},
            ]
        )
        change_settings(self.project, lambda settings: replace(settings, **change))

    def delete(self):
        run = self._run()
        self.unfinished = [each for each in self.unfinished if each.trace_id != run.trace_id]
        delete_trace(run.first_trace)

    def kill_the_job(self):
        statements, last = count(), self.rng.randrange(10, 150)

        def die(execute, sql, *rest):
            if next(statements) >= last and "SAVEPOINT" not in sql:
                raise KeyboardInterrupt
            return execute(sql, *rest)

        with suppress(KeyboardInterrupt), connection.execute_wrapper(die):
            self.roll_up()

    def roll_up(self):
        jobs.hurry_rollups(self.project)
        roll_up(self.project)

    def roll_up_some_hours(self):
        earlier = ChangedHour.objects.filter(hour__lt=self.moment())
        earlier.update(changed_at=timezone.now() - due.QUIET_TIME)
        with patch.object(due, "has_backlog", return_value=True):
            roll_up(self.project)

    def selection(self):
        rng = self.rng
        filters = {
            "task_type": rng.choice(["refund", "lookup", ["refund", "lookup"]]),
            "variant": rng.choice(["v1", "(none)", ["v1", "v2"]]),
            "environment": rng.choice(["staging", "(none)"]),
            "model": "gpt-4o",
            "has_times": rng.choice(["true", "false"]),
            "since": rng.choice([self.moment().isoformat(), "2026-03-08", "2026-01-01"]),
            "until": rng.choice([self.moment().isoformat(), "2026-03-08"]),
        }
        names = rng.sample(list(filters), rng.choice([0, 1, 1, 2]))
        return Selection.of(self.project, {name: filters[name] for name in names})

    def _run(self):
        return self.rng.choice(list(self.project.runs.order_by("trace_id")))

    def _script(self):
        pick = self.rng.choice
        labels = {
            "type": pick(["refund", "refund", "lookup"]),
            "id": pick([None, None, None, "1", "2", "3", "4"]),
            "variant": pick([None, "v1", "v2"]),
            "outcome": pick([None, "success", "success", "success", "failure"]),
            "trial": pick([None, None, None, 1]),
            "complexity": pick([None, None, None, "hard"]),
            "min_steps": pick([None, None, None, 2]),
            "expected_actions": pick([None, ["get", "pay"]]),
        }
        script = Script(
            at=self.moment(),
            attributes=pick([{}, {"deployment.environment.name": "staging"}]),
            **{name: value for name, value in labels.items() if value},
        )
        for _ in range(pick([1, 1, 2, 4])):
            result = pick([{"error": "Timed out"}, {"result": "[]"}, {}, {}])
            script.call(pick(["get", "get", "pay", "credit"]), {"id": 1}, **result)
        if pick([True, False, False]):
            script.call("transfer_to_billing")
        return script.say("It is done.")


def tools_without_percentiles(selection):
    return [replace(tool, median_ms=None, p95_ms=None) for tool in tools(selection).tools]


def rounded(found, digits=9):
    """As JSON. Sums of fractions depend on the order of their rows in the last digits."""
    decoder = msgspec.json.Decoder(float_hook=lambda text: round(float(text), digits))
    return decoder.decode(msgspec.json.encode(found))


def comparisons(selection, split):
    variants = Sides(selection.without("variant"), "v2", "v1")
    periods = Sides.of(selection, split=split.isoformat())
    critic = score_names(variants.both), judge_critic(selection, ["v1", "v2"], "critic")
    return rounded([critic, *([what_changed(each), compare(each)] for each in (variants, periods))])


def figures(selection, by):
    names = ("fix-first", "actions", "recovery", "compounding", "consistency", "handoffs")
    page = break_down(selection, "complexity" if by in ("day", "outcome") else by)
    return msgspec.to_builtins(
        {
            **{name: SECTIONS[name].compute(selection) for name in names},
            "metrics": measure(selection, by),
            "page": [page.overall, page.rows, page.over_time()],
            "tools": [tools_without_percentiles(selection), failing_tools(selection)],
            "causes": causes_report(selection, project_causes(selection.project)),
            "releases": releases(selection),
            "labels": sorted(extents(selection, "variant", "environment").items(), key=str),
        }
    )


@pytest.mark.parametrize("seed", range(8 if IS_THOROUGH else 1))
def test_every_figure_equals_the_live_one_after_any_history(project, seed):
    rng = Random(seed)
    history = History(project, rng)
    history.ingest(40)
    drain(project)
    history.review()
    history.score()
    drain(project)
    history.roll_up()
    assert {row.is_day for row in RollupRow.objects.all()} == {True, False}

    events = rng.sample(History.EVENTS, len(History.EVENTS))
    stages = (events[:2], events[2:5], ["roll_up"], [*events[5:], "roll_up"])
    for some, zone in zip(stages, rng.sample(ZONES, len(ZONES)), strict=True):
        for event in some:
            getattr(history, event)()
            drain(project)
        with timezone.override(zone):
            selection, by = history.selection(), rng.choice(SPLITS)
            split = history.moment()
            stored, compared = figures(selection, by), comparisons(selection, split)
            with without_rollups():
                assert stored == figures(selection, by), (some, selection.query, by)
                assert compared == comparisons(selection, split), (some, selection.query, split)


def test_totals_over_tasks_since_any_moment_equal_the_live_ones(project):
    history = History(project, Random(0))
    history.ingest(60)
    drain(project)
    history.roll_up()

    def totals(since):
        selection, key = Selection.of(project, {"since": since.isoformat()}), F("task_type")
        return sum_tasks(selection, group_key=key).by(), tallies_by(selection, key)

    moments = [START + timedelta(minutes=minutes) for minutes in (20, 360, 540, 1000, 2000)]
    stored = list(map(totals, moments))
    with without_rollups():
        assert stored == list(map(totals, moments))
    RollupRow.objects.filter(rollup__endswith="since").delete()
    assert totals(moments[1]) != stored[1]


def test_stored_rows_answer_until_their_hour_changes(project):
    early, late = make_runs(project, [{"occurred_at": NOON + timedelta(days=n)} for n in (0, 1)])
    roll_up(project)
    RollupRow.objects.update(task_type="stored")

    project.runs.filter(pk=early.pk).update(risk=0.5)
    project.runs.filter(pk=late.pk).update(outcome="failure")

    groups = measure(Selection(project)).groups
    assert {each.key: each.unknown_outcomes for each in groups} == {"stored": 1, "refund": 0}


@pytest.mark.parametrize(
    ("zone", "day"), [("Pacific/Kiritimati", "2026-03-03"), ("America/New_York", "2026-03-02")]
)
def test_the_first_run_lies_in_the_viewers_day_although_its_utc_day_began_earlier(
    project, zone, day
):
    make_runs(project, [{"occurred_at": NOON}])
    roll_up(project)
    with timezone.override(zone):
        assert [group.key for group in measure(Selection(project), "day").groups] == [day]


def test_the_trigger_watches_every_column_that_a_rollup_can_read(db):
    query = """
        SELECT event_object_column FROM information_schema.triggered_update_columns
        WHERE trigger_name = 'mark_updated'
    """
    with connection.cursor() as cursor:
        assert {name for (name,) in cursor.execute(query)} == set(WATCHED_COLUMNS)


def test_each_rollup_has_its_own_name_and_computes_only_from_watched_columns():
    rollups = [*ROLLUPS, *TASK_ROLLUPS]
    computed = Q(*(each for rollup in rollups for each in rollup.annotations.values()))
    of_tasks = {"complexity", "minimum", "minimum_basis"}

    assert len({each.name for each in rollups}) == len(rollups)
    assert computed.referenced_base_fields - of_tasks <= set(WATCHED_COLUMNS)


def test_percentiles_are_within_their_stated_error(project):
    rng = Random(0)
    runs = make_runs(project, [{"occurred_at": NOON + timedelta(hours=n)} for n in range(30)])
    Step.objects.bulk_create(
        Step(run=run, number=n, kind="tool", tool=str(n), duration_ms=n * rng.lognormvariate(n, 2))
        for run in runs
        for n in range(12)
    )
    exact = latencies(Selection(project))
    roll_up(project)

    binned = latencies(Selection(project))

    assert binned != exact
    assert binned == {tool: pytest.approx(both, rel=MAX_ERROR) for tool, both in exact.items()}


def test_a_project_without_rollups_is_filled_by_a_pending_job(project):
    record(project, Script().call("get").say("Done."))
    project.jobs.update(requests_served=F("requests"))
    ChangedHour.objects.all().delete()
    request_job(project, "update_rollups")  # as the migration does
    assert status(project).pending_jobs == 1

    finish_jobs(project)

    assert (status(project).pending_jobs, ChangedHour.objects.count()) == (0, 0)
    assert RollupRow.objects.filter(rollup="calls").exists()


def test_a_new_trial_changes_what_the_earlier_ones_add(project):
    trial = {"task_id": "1", "outcome": "success", "agent_steps": 8}
    make_runs(project, [trial, trial])
    roll_up(project)
    earlier = Selection.of(project, {"until": (NOON + timedelta(days=1)).date()})
    assert measure(earlier).overall.step_efficiency.value == 1

    make_runs(project, [trial | {"agent_steps": 2, "occurred_at": NOON + timedelta(days=5)}])

    for has_backlog in (True, True, False):  # unprocessed, its hour alone, and its task type too
        assert measure(earlier).overall.step_efficiency.value == 0.25
        ChangedHour.objects.update(changed_at=timezone.now() - due.QUIET_TIME)
        with patch.object(due, "has_backlog", return_value=has_backlog):
            roll_up(project)
    assert RolledProject.objects.get().stale_task_types == []
    assert measure(earlier).overall.step_efficiency.value == 0.25


def test_a_task_type_that_was_just_recomputed_waits_unless_it_is_hurried(project, monkeypatch):
    monkeypatch.setattr(storing, "WAIT_FOR_EACH_RUN", timedelta(hours=1))
    make_runs(project, [{"task_id": "1"}])
    roll_up(project)
    make_runs(project, [{"task_id": "1"}])
    roll_up(project)
    assert RolledProject.objects.get().stale_task_types == ["refund"]
    assert not ChangedHour.objects.exists()

    jobs.hurry_rollups(project)
    roll_up(project)
    assert RolledProject.objects.get().stale_task_types == []


def test_a_deleted_project_leaves_no_rows(project):
    record(project, Script().call("get").say("Done."))
    roll_up(project)

    delete_project(project)

    assert not any(model.objects.exists() for model in (RollupRow, RolledProject, ChangedHour))
