from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from statistics import mean

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from scipy.stats import binomtest

from ingest.otlp.convert import spans_from_request
from ingest.steps import build_transcript, read_trace
from metrics_app.analysis import drain
from metrics_app.verdicts import Entries, judge
from misstep.demo import fill_if_empty, filling, schedule, unlabelled
from misstep.demo.simulation import simulate
from tests.cast import Script, record
from tests.thorough import only_if_thorough
from traces_app.database.pending import status
from traces_app.models import Project, Review
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import FindingKind, Response, Stop, ToolFailure

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
ALL_TASK_TYPES = schedule.TASK_TYPES


def judge_all(simulated, settings):
    judged = []
    for played in simulated:
        spans = spans_from_request(encode_spans(played.spans))
        trace_ids = dict.fromkeys(span.trace_id for span in spans)
        by_trace = ([s for s in spans if s.trace_id == t] for t in trace_ids)
        transcript = build_transcript([read_trace(each, settings) for each in by_trace], settings)
        judged.append((transcript, judge(transcript, Entries(), settings)))
    return judged


@pytest.fixture(scope="module")
def runs():
    return judge_all(simulate(NOW), ProjectSettings(checks=filling.CHECKS))


@pytest.fixture(scope="module")
def unlabelled_runs():
    return judge_all(unlabelled.simulate_unlabelled(NOW), ProjectSettings())


def test_it_shows_every_kind_of_trouble(runs):
    steps = [step for _, verdict in runs for step in verdict.steps]
    found = {finding.kind for _, verdict in runs for finding in verdict.findings}
    assert found == set(FindingKind) - {FindingKind.UNUSUAL_EMPTY}  # that one is found on reading
    broken = {finding.check_name for _, verdict in runs for finding in verdict.findings}
    assert broken >= {check.name for check in filling.CHECKS}
    assert {verdict.stop for _, verdict in runs} == set(Stop)
    assert {step.failure for step in steps} == {None, *ToolFailure} - {ToolFailure.EMPTY_RESULT}
    assert {step.episode.response for step in steps if step.episode} >= set(Response)
    assert all(transcript.cost for transcript, verdict in runs if verdict.outcome == "success")


def test_an_outage_strikes_the_call_that_the_script_retries(runs):
    episodes = [
        s.episode
        for _, v in runs
        for s in v.steps
        if s.episode and s.failure in ("timeout", "rate_limit", "unavailable")
    ]
    assert {episode.response for episode in episodes} == {Response.RETRY, Response.ESCALATE}


def test_it_covers_two_weeks_and_refunds_fall_off_at_their_end(runs):
    def age(transcript):
        return NOW - datetime.fromtimestamp(transcript.started_ns / 1e9, UTC)

    assert all(timedelta(0) < age(transcript) <= timedelta(days=14) for transcript, _ in runs)
    refunds = [(age(t).days < 3, v.outcome) for t, v in runs if t.labels.task_type == "refund"]
    counts = Counter(refunds)
    assert counts[False, "success"] > 3 * counts[False, "failure"]
    assert counts[True, "failure"] > counts[True, "success"]


@pytest.mark.parametrize(("task_type", "way"), [("exchange", "greater"), ("order_status", "less")])
def test_the_critic_helps_on_the_hard_type_and_hurts_on_the_easy_one(runs, task_type, way):
    gain = Counter()
    for transcript, verdict in runs:
        labels = transcript.labels
        if labels.task_type == task_type and verdict.outcome == "failure":
            gain[labels.task_id] += 1 if labels.variant == schedule.BASELINE else -1
    changed = [each > 0 for each in gain.values() if each]
    assert binomtest(sum(changed), len(changed), alternative=way).pvalue < 0.01


def test_the_critic_does_less_harm_the_later_it_steps_in_and_is_not_always_heeded():
    planned = schedule.schedule(NOW)
    goes_wrong = {
        (each.task_id, each.trial, each.variant): any(
            t.origin or t.crashes for t in each.task.turns
        )
        for each in planned
    }
    harm, still_wrong = defaultdict(list), set()
    for each in planned:
        first = next((at for at, turn in enumerate(each.task.turns) if turn.advice), None)
        wrong = goes_wrong[each.task_id, each.trial, each.variant]
        if first is not None and goes_wrong[each.task_id, each.trial, schedule.BASELINE]:
            still_wrong.add(wrong)
        elif first is not None:
            harm[min(first, 3)].append(wrong)
    assert 1 > mean(harm[0]) > mean(harm[1]) > mean(harm[2]) > mean(harm[3])
    assert still_wrong == {True, False}


def test_the_unlabelled_agent_states_only_its_name_and_release(runs, unlabelled_runs):
    labels = {(t.labels.task_type, t.labels.task_id, t.labels.variant) for t, _ in unlabelled_runs}
    assert labels == {("support", None, "2.3.0"), ("support", None, "2.4.0")}
    assert "success" not in {verdict.outcome for _, verdict in unlabelled_runs}
    found = {finding.kind for _, verdict in unlabelled_runs for finding in verdict.findings}
    assert found >= {"unsupported_claim", "invented_argument", "user_complaint", "loop"}
    # The first page opens the project with the latest run, which should be the full one.
    assert unlabelled_runs[-1][0].started_ns < runs[-1][0].started_ns


def test_the_new_release_breaks_parcel_tracking(unlabelled_runs):
    failed = defaultdict(list)
    for transcript, verdict in unlabelled_runs:
        for step, judged in zip(transcript.steps, verdict.steps, strict=True):
            if step.tool == "track_parcel":
                failed[transcript.labels.variant].append(judged.failure is not None)
    assert mean(failed["2.3.0"]) < 0.2 < 0.6 < mean(failed["2.4.0"])


@pytest.fixture
def few_tasks(monkeypatch):
    monkeypatch.setattr(
        schedule, "TASK_TYPES", [kind._replace(tasks=1) for kind in schedule.TASK_TYPES]
    )
    monkeypatch.setattr(unlabelled, "RUNS", 5)
    monkeypatch.setenv("no_proxy", "")  # so that what the fill adds to it is undone
    monkeypatch.setattr(filling, "SPANS_A_REQUEST", 100)


def test_an_interrupted_fill_is_completed_and_a_complete_one_is_left_alone(
    live_server, few_tasks, monkeypatch
):
    def cut_short(now):
        for count, played in enumerate(simulate(now)):
            if count == 15:
                raise KeyboardInterrupt
            yield played

    with monkeypatch.context() as patch:
        patch.setattr(filling, "simulate", cut_short)
        with pytest.raises(KeyboardInterrupt):
            fill_if_empty(live_server.url)
    project = Project.objects.get(name="demo")
    assert project.traces.exists()

    fill_if_empty(live_server.url)
    filled = status(project)
    assert (filled.runs, filled.pending_runs, filled.failed_analyses) == (30, 0, 0)
    assert filled.spans == sum(len(played.spans) for played in simulate(NOW))
    assert (project.simulated, project.keys.count()) == (True, 0)
    reviews = Review.objects.values_list("reviewer", "trace__run__origin_step")
    assert {reviewer for reviewer, _ in reviews} == {"Sample review (simulated)"}
    assert all(step for _, step in reviews)
    second = Project.objects.get(name="demo-unlabelled")
    drain(second)
    assert (second.runs.count(), second.simulated, second.keys.count()) == (5, True, 0)

    fill_if_empty(live_server.url)
    assert (status(project), project.keys.count()) == (filled, 0)


@only_if_thorough
def test_the_later_runs_leave_an_issue_in_each_state(live_server, few_tasks, monkeypatch):
    monkeypatch.setattr(schedule, "TASK_TYPES", ALL_TASK_TYPES[-3:])
    fill_if_empty(live_server.url)
    issues = Project.objects.get(name="demo").issues
    decided = issues.exclude(status="open").order_by("closed_at", "status")
    assert [(each.status, each.verified) for each in decided] == [
        ("resolved", True),
        ("regressed", False),
        ("ignored", False),
        ("resolved", False),
    ]
    history = [event.kind for event in decided[0].events.all()]
    assert history == ["opened", "commented", "resolved", "verified"]
    assert decided[3].clean_runs > 0
    assert issues.filter(status="open").exists()


def test_a_project_called_demo_with_runs_of_its_own_is_not_touched(live_server):
    project = Project.objects.create(name="demo")
    record(project, Script().say("Hello."))
    fill_if_empty(live_server.url)
    project.refresh_from_db()
    assert (project.runs.count(), project.simulated) == (1, False)
