from datetime import timedelta
from pathlib import Path

import pytest
from django.http import QueryDict
from django.utils import timezone

from tests.cast import NOON, make_run
from traces_app.entries.causes import causes_by_key
from traces_app.filtering.names import FILTERS
from traces_app.filtering.run_filter import BadFilterError, RunFilter, filter_runs
from traces_app.filtering.search import words_of_run
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import write_step
from traces_app.models import (
    Answer,
    Draw,
    Finding,
    Opinion,
    Project,
    Purpose,
    Review,
    RunDetail,
    Step,
)

AWKWARD = 'a, "b":\nc|d'


@pytest.fixture
def runs(project):
    """Runs a, b and c are trials of one task; d stands alone. Each is named by its request."""
    task = {"task_id": "1", "variant": "v1"}
    a = make_run(
        project, request="a", **task, outcome="success", stop="correct", agent_steps=4,
        has_loop=False, tools=["search", "pay"], calls_judged=2, calls_worked=2, model="m",
        sampled=True, outcome_basis="reviewer", tools_offered=12, scores={"a:b": 0.5, "1": 0},
    )  # fmt: skip
    b = make_run(
        project, request="b", **task, outcome="failure", stop="premature", agent_steps=40,
        has_loop=True, tools=["search"], finding_kinds=["loop", "tool_error"], calls_judged=3,
        reviewed=True, cause=causes_by_key(project)["loop"], origin_step=10, step_count=10,
        occurred_at=NOON + timedelta(hours=14), wasted_on_loops=6, missed_actions=1,
        has_reference=True, claimed_over_failure=True, sampled=True, risk=0.5,
        signals=["loop"], suspect_if_ungraded=True, outcome_basis="inferred",
    )  # fmt: skip
    make_run(project, request="c", **task, outcome="success", stop="late", agent_steps=6)
    d = make_run(
        project, request="d", task_type="lookup", agent_steps=9, suspect=True, escalated=True,
        agents=["triage", "billing"], environment="prod", occurred_at=NOON - timedelta(days=2),
        has_times=False,
    )  # fmt: skip
    Draw.objects.create(trace=a.first_trace, purpose=Purpose.GRADE)
    Draw.objects.create(trace=b.first_trace, purpose=Purpose.REVIEW)
    Step.objects.create(run=b, number=1, tool="search", failure="timeout", recovered=False)
    Step.objects.create(run=b, number=2, tool="pay", failure="exception", error=AWKWARD)
    Finding.objects.create(run=b, kind="loop")
    Finding.objects.create(run=d, kind="check_failed", check_name="Look first")
    Finding.objects.create(run=a, kind="check_failed", check_name="Look first", overruled=True)
    Finding.objects.create(run=b, kind="tool_error", overruled=True)
    Step.objects.create(run=a, number=1, tool="search")
    RunDetail.objects.create(run=b, trace_ids=[], reference=[{"name": "refund", "step": None}])
    words = words_of_run(["Where is order A-1001?"], {"region": "eu"})
    RunDetail.objects.create(run=d, trace_ids=[], words=words)
    Review.objects.create(trace=b.first_trace, reviewer="ana", note="Wrong currency")
    Review.objects.create(trace=b.first_trace, reviewer="bo", outcome="failure")
    shown = {"suggestions": [{"anchor": "s"}], "suggestion_taken": 1}
    Review.objects.create(trace=b.first_trace, reviewer="cy", note="?", outcome="success", **shown)
    copy = {"note": "Like b.", "in_bulk": True, "copied_from": "b" * 32}
    Review.objects.create(trace=d.first_trace, reviewer="ana", **copy)
    said = {"step_count": 0, "model": "m", "prompt_version": 1}
    Opinion.objects.create(trace=a.first_trace, outcome="failure", **said)
    Opinion.objects.create(trace=d.first_trace, outcome="unsure", **said | {"model": "n"})
    project.settings_json = {"checks": [{"name": "Rude", "kind": "question", "question": "Rude?"}]}
    Answer.objects.create(trace=a.first_trace, question="Rude?", value="no", **said)
    Answer.objects.create(trace=b.first_trace, question="Rude?", value="no", **said)  # outdated
    Answer.objects.create(trace=d.first_trace, question="Rude?", value="unsure", **said)
    Step.objects.create(run=b, number=10, tool="refund")
    issue = project.issues.create(number=7, first_seen=b.occurred_at, last_seen=b.occurred_at)
    issue.issue_runs.create(run=b, occurred_at=b.occurred_at)
    make_run(Project.objects.create(name="other"), request="x", **task, outcome="success")


def found(project, parameters):
    return "".join(sorted(run.request for run in filter_runs(project, parameters)))


KEEPS = {
    "": "abcd",
    "outcome=&task_type=&page=3": "abcd",
    "task_type=lookup": "d",
    "task_type=lookup&task_type=refund": "abcd",
    "task_type=%00": "",
    "task_id=1": "abc",
    "variant=(none)": "d",
    "environment=prod": "d",
    "model=m": "a",
    "complexity=4-7 steps": "abc",  # the task's median is 6, however long the failure ran
    "complexity=8-15 steps": "d",
    "complexity=hard": "",
    "usual_steps=6": "abc",
    "usual_steps=7+": "d",
    "agent_steps=5-9": "cd",
    "outcome=failure&outcome=unknown": "bd",
    "outcome_basis=reviewer": "a",
    "stop=late": "c",
    "cause=loop": "b",
    "cause=(none)&outcome=failure": "",
    "has_loop=false": "a",  # unknown is not false
    "reviewed=YES": "b",
    "went_wrong=true": "b",
    "in_bulk=true": "d",
    f"copied_from={'B' * 32}": "d",
    "suggestion=first": "b",
    "compared_on=outcome": "b",
    "disagreed_on=outcome": "b",
    "disagreed_on=cause": "",
    "origin=tool:refund": "b",
    "origin=tool:search": "",
    "signature=loop": "b",
    "needs_review=true": "bd",
    "sampled=1": "ab",
    "graded=true": "a",
    "graded=false": "bcd",
    "has_reference=true": "b",
    "has_times=false": "d",
    "has_tool_failure=false": "acd",
    "escalated=true": "d",
    "claimed_over_failure=true": "b",
    "multi_agent=true": "d",
    "agent=billing": "d",
    "tool=search": "ab",
    "tool=search&tool=pay": "a",
    "finding=loop&finding=tool_error": "b",
    "finding=unusual_empty": "",
    "step=tool:search,failure:timeout": "b",
    "step=tool:search,failure:exception": "",  # both hold, but on different steps
    "step=tool:search&step=failure:exception": "b",
    "step=failure:rate_limit|timeout": "b",
    "step=failure:(none)": "ab",
    "step=recovered:(any)": "b",
    "score=a:b:0.5..": "a",
    "score=a:b:..0.5": "",
    "score=1:-1e-05..1e+20": "a",
    "risk=0.5..": "b",
    "risk=..0.5": "acd",
    "signal=suspect&signal=loop": "b",
    "no_signal=loop": "acd",
    "overruled=loop": "",
    "overruled=tool_error": "b",
    "has_grade=true": "ac",
    "has_grade=false": "bd",
    "missed=refund": "b",
    "check=Look first": "d",
    "check=Look": "",
    "counted_in=success": "abc",
    "counted_in=step_efficiency": "ac",
    "minimum=task": "ac",
    "minimum=task_type": "",
    "fell_short=stop_correctness": "bc",
    "unknown_in=loop_rate": "cd",
    "waste=loops": "b",
    "tools_offered=10-19": "a",
    "origin_percent=80+": "b",
    "origin_percent=0": "",
    "trials=3": "abc",
    "trials=4+": "",
    "flaky=true": "abc",
    "flaky=true&outcome=failure": "b",
    "flaky=true&until=2026-03-02": "",  # until then it had only passed
    "since=2026-03-03": "b",
    "until=2026-03-02": "acd",
    "until=2026-03-02T12:00Z": "d",
    "since=2026-03-02T14:00+02:00": "abc",
    "q=order a-10": "d",
    "q=currency": "b",
    "q=%25": "",
    "attribute=region=eu": "d",
    "opinion=failure&opinion=unsure": "ad",
    "opinion=(none)": "bc",
    "opinion_model=n": "d",
    "issue=7": "b",
    "tests_judge=true": "a",
    "tests_judge=false": "bcd",
    "grade_contradicts=judge": "a",
    "grade_contradicts=rules": "",
    "answered=Rude": "a",
    "answered=Look first": "",
}


def test_each_filter_keeps_the_right_runs(project, runs):
    assert {query: found(project, QueryDict(query)) for query in KEEPS} == KEEPS


def test_every_filter_is_named_tested_and_documented():
    tested = {name for query in KEEPS for name in QueryDict(query)}
    assert set(RunFilter.base_filters) == set(FILTERS) <= tested
    manual = (Path(__file__).parents[3] / "docs" / "filters.md").read_text()
    assert [name for name in FILTERS if f"`{name}`" not in manual] == []


def test_the_key_of_a_merged_cause_finds_its_successors_runs(project, runs):
    loop = causes_by_key(project)["loop"]
    project.causes.filter(key="never_stopped").update(merged_into=loop)
    assert found(project, {"cause": "never_stopped"}) == "b"


def test_plain_values_will_do(project, runs):
    assert found(project, {"outcome": "failure", "has_loop": True, "task_id": 1, "q": None}) == "b"


def test_any_text_survives_the_step_filter(project, runs):
    assert found(project, {"step": write_step(tool="pay", error=AWKWARD)}) == "b"


def test_a_day_is_the_viewers(project, runs):
    with timezone.override("America/Los_Angeles"):
        assert found(project, {"since": "2026-03-02", "until": "2026-03-02"}) == "abc"


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("outcome=failed", "outcome: Choose from success, failure, unknown."),
        ("has_loop=maybe", "has_loop: Give true or false."),
        ("since=yesterday", "since: Give a date"),
        ("until=2026-02-30", "until: Give a date"),
        ("until=9999-12-31", "until: Give a date"),
        ("agent_steps=99999999999", "agent_steps: Give a number"),
        ("attribute=region", "attribute: Write it as key=value."),
        ("score=critic:nan..1", "score: Write it as name:low..high."),
        ("step=colour:red", "step: Write column:value"),
        ("step=tool:a%0Ab", "step: Write column:value"),
        ("step=failure:bad", "step: Choose from"),
        ("&".join(f"tool={n}" for n in range(51)), "tool: Give at most 50 values."),
    ],
)
def test_a_bad_value_is_refused_by_name(project, query, complaint):
    with pytest.raises(BadFilterError, match=complaint):
        Selection.of(project, QueryDict(query))


@pytest.mark.parametrize(
    ("query", "conditions", "expected"),
    [
        ("page=2&variant=", {"variant": None}, "variant=(none)"),
        ("variant=a&variant=b", {"variant": "a"}, "variant=a"),
        ("tool=a", {"tool": "b"}, "tool=a&tool=b"),
        ("", {"has_loop": False}, "has_loop=false"),
        ("since=2026-03-02T09:00", {"since": "2026-03-02"}, "since=2026-03-02T09:00"),
        ("until=2026-03-09", {"until": "2026-03-02"}, "until=2026-03-02"),
    ],
)
def test_narrowing_never_widens(project, query, conditions, expected):
    assert Selection.of(project, QueryDict(query)).narrow(**conditions).query == expected
