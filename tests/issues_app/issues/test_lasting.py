"""An issue and what people entered on it outlast analyses, groupings, its runs and an export."""

import pytest

from issues_app.issues import editing, from_findings, jobs
from issues_app.issues.listing import get_issue
from tests.issues_app.issues.helpers import (
    failing,
    group,
    run_of,
    several,
    soon,
    trace_ids,
    working,
)
from tests.people import key_holder, member
from tests.projects_app.settings.test_erasing import tables_holding
from tests.projects_app.transfer.helpers import bring, take
from traces_app.database.deletion import delete_project, delete_trace, delete_traces
from traces_app.database.pending import mark_pending
from traces_app.models import Project

ERROR = "The wombat card of order {} has expired"


@pytest.fixture
def issue(project):
    """People have renamed, assigned, merged, corrected and resolved it."""
    member(project, "reviewer", "ann")
    scripts = [*several(4, variant="v1"), *several(3, error="No seat is left"), working()]
    issue, other = group(project, *scripts)
    editing.merge(other, issue, "ann")
    editing.rename(issue, "Payments", "ann")
    editing.assign(issue, "ann", "ann")
    editing.link(issue, "https://tracker.example/7", "ann")
    editing.comment(issue, "Ask the quokka team.", "ann")
    editing.remove_run(issue, run_of(project, scripts[0]), "ann")
    editing.add_run(issue, run_of(project, scripts[-1]), "ann", step=2)
    editing.resolve(issue, "ann", variant="v2", tolerated_rate=0.01)
    return issue


def shown(project):
    client, issues = key_holder(project, "read"), f"/api/v1/projects/{project.name}/issues"
    listed, history = (client.get(url).json()["results"] for url in (issues, f"{issues}/2/history"))
    steps = dict(get_issue(project, 1).issue_runs.values_list("run__trace_id", "step"))
    return listed, history, steps


def test_it_is_the_same_after_a_new_analysis(project, issue):
    before = shown(project)
    mark_pending(project.traces.values_list("pk", flat=True))
    group(project)
    assert shown(project) == before
    assert (before[0][0]["runs"], before[0][0]["assignee"]) == (7, "ann")


def test_it_is_the_same_after_an_export_and_any_number_of_imports(project, issue):
    copy, export = Project.objects.create(name="copy"), take(project)
    for _ in range(2):
        bring(copy, export)
        group(copy)
        assert shown(copy) == shown(project)


def test_an_import_says_that_it_leaves_out_issues_whose_numbers_are_taken(project, issue):
    other = Project.objects.create(name="other")
    (own,) = group(other, *several(3, tool="book"))

    report = bring(other, take(project))

    assert "issues of its own" in str(report.warnings)
    assert not own.choices.exists()


def test_it_keeps_its_number_when_new_rules_give_its_runs_other_keys(project, monkeypatch):
    (issue,) = group(project, *several(3))
    editing.ignore(issue, "ann")
    old_rule = from_findings._error
    monkeypatch.setattr(from_findings, "_error", lambda each: old_rule(each)._replace(kind="new"))
    monkeypatch.setattr(jobs, "GROUPING_VERSION", jobs.GROUPING_VERSION + 1)

    (same,) = group(project, failing())

    assert (same.number, same.status, len(trace_ids(same))) == (1, "ignored", 4)
    assert same.keys.filter(kind="new").exists()


def test_deleting_its_runs_removes_their_words_and_keeps_its_number(project):
    (issue,) = group(project, *several(4, error=ERROR))
    title, removed = issue.title, project.runs.exclude(pk=issue.quoted_trace_id).first()
    editing.remove_run(issue, removed, "ann")

    delete_trace(project.runs.get(pk=issue.quoted_trace_id).first_trace)
    assert group(project)[0].title == title  # other runs have the same words

    delete_traces(project, project.traces.all())
    assert not tables_holding("wombat")
    assert not tables_holding(removed.trace_id)
    assert group(project)[0].title == "pay fails"

    (same,) = group(project, failing(ERROR, at=soon()))
    assert (same.number, same.title, same.first_seen) == (1, title, issue.first_seen)


def test_deleting_the_project_removes_it(project, issue):
    assert tables_holding("quokka")
    delete_project(project)
    assert not tables_holding("quokka")
    assert not tables_holding("tracker.example")
