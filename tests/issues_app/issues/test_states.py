"""Resolved is a claim. Later runs verify it, or make the issue regress."""

from datetime import timedelta

import pytest

from issues_app.issues import editing
from issues_app.issues.states import verification_of
from tests.cast import NOON, Script
from tests.commands import misstep
from tests.issues_app.issues.helpers import failing, group, run_of, several, soon, working
from traces_app.database.deletion import delete_traces
from traces_app.entries.causes import causes_by_key
from traces_app.entries.entering import set_outcome
from traces_app.entries.reviews import save_review

# Wilson's lower bound for 3 of 3 is 3 / (3 + 1.96²) = 0.4385, and 3 / 0.4385 = 6.84.
NEEDED = 7


@pytest.fixture
def issue(project):
    """It is in three of three runs."""
    return group(project, *several(3, variant="v1"))[0]


def after(issue, *scripts):
    group(issue.project, *scripts)
    issue.refresh_from_db()
    return "verified" if issue.verified else issue.status


def news(issue):
    return list(issue.events.filter(fresh=True).values_list("kind", flat=True))


def test_it_is_verified_by_later_runs_that_could_have_shown_it_and_can_still_regress(
    project, issue
):
    editing.resolve(issue, "ann")
    delete_traces(project, project.traces.all())  # its old rate outlasts its runs
    uncounted = [working(), working(at=soon(), type="booking"), working("look_up", at=soon())]

    assert after(issue, *uncounted, *several(NEEDED - 1, working, at=soon())) == "resolved"
    assert (verification_of(issue).needed, verification_of(issue).left) == (NEEDED, 1)
    assert after(issue, working(at=soon())) == "verified"
    assert after(issue, failing(at=NOON + timedelta(days=1))) == "verified"  # a late import
    assert news(issue) == []

    assert after(issue, failing(at=soon())) == "regressed"
    assert after(issue, failing(at=soon())) == "regressed"
    assert news(issue) == ["regressed"]


@pytest.mark.parametrize(
    ("variant", "state"),
    [("v1", "resolved"), (None, "resolved"), ("v2", "regressed"), ("v3", "regressed")],
)
def test_resolved_in_a_variant_it_regresses_only_there_or_in_a_later_one(issue, variant, state):
    editing.resolve(issue, "ann", variant="v2")
    labels = {"variant": variant} if variant else {}

    assert after(issue, working(at=soon(), variant="v2"), failing(at=soon(2), **labels)) == state


def test_strays_below_the_tolerated_rate_leave_it_resolved(issue):
    editing.resolve(issue, "ann", tolerated_rate=0.2)

    assert after(issue, failing(at=soon()), *several(NEEDED, working, at=soon())) == "verified"
    assert after(issue, *several(5, at=soon(2))) == "regressed"  # 6 of 13, so at least 23%


def test_an_ignored_issue_comes_back_only_if_asked_to_and_once_it_has_grown(project):
    both = [*several(3), *several(3, error="No seat is left")]
    watched, silenced = group(project, *both, *several(9, working))
    editing.ignore(watched, "ann", until_it_grows=True)
    editing.ignore(silenced, "ann")

    assert after(watched, failing(at=soon()), *several(2, working, at=soon())) == "ignored"
    seats = failing("No seat is left", at=soon())
    assert after(watched, seats, *several(8, at=soon())) == "regressed"  # from 20% to 75%
    assert after(silenced) == "ignored"


def test_a_regression_is_taken_back_if_its_run_turns_out_to_have_succeeded(project, issue):
    editing.resolve(issue, "ann")
    stray = failing(at=soon())
    assert after(issue, stray) == "regressed"

    set_outcome(run_of(project, stray).first_trace, "success")

    assert after(issue) == "resolved"


def test_only_runs_that_someone_read_verify_an_issue_that_only_reviewers_can_spot(project):
    def answers(number, **task):
        scripts = [Script(type="refund", **task).say("It takes a week.") for _ in range(number)]
        group(project, *scripts)
        return [run_of(project, script).first_trace for script in scripts]

    for trace in answers(3):
        save_review(trace, "ann", cause=causes_by_key(project)["invented_fact"])
    (issue,) = group(project)
    editing.resolve(issue, "ann")
    later = answers(NEEDED, at=soon(), outcome="success")
    assert (issue.title, after(issue), issue.clean_runs) == ("Invented fact", "resolved", 0)

    for trace in later:
        save_review(trace, "ann", outcome="success")

    assert after(issue) == "verified"


def test_a_new_issue_is_news_only_if_its_runs_were_fresh(project, issue):
    assert news(issue) == []
    _, fresh = group(project, *several(3, error="No seat is left", at=soon(-60)))
    assert news(fresh) == ["opened"]


def test_the_gate_fails_on_a_new_or_regressed_issue(project, issue):
    def gate(*options):
        result = misstep("gate", "--project", "support", "--no-new-issues", "--min-n", 1, *options)
        return result.exit_code, " ".join(result.stdout.split())

    def fails_with(words, *options):
        status, output = gate(*options)
        return status == 1 and words in output

    group(project, failing(variant="v2", at=soon(-2)))
    assert fails_with("#1 is new, in 4 runs: pay fails")
    assert gate("--variant", "v2")[0] == 0  # v1 had it too
    assert fails_with("TOO LITTLE DATA", "--variant", "mistyped")

    group(project, *several(3, error="No seat is left", variant="v3", at=soon(-1)))
    assert fails_with("#2 is new", "--variant", "v3")

    for each in project.issues.all():
        editing.resolve(each, "ann")
    assert gate()[0] == 0
    group(project, failing(variant="v4", at=soon()))
    assert fails_with("#1 has regressed", "--variant", "v4")
