"""Issues for failures that only the judge noticed."""

from issues_app.issues.from_opinions import could_show
from metrics_app.judge.asking import ask_opinion
from tests.cast import Script
from tests.issues_app.issues.helpers import failing, group, run_of, several, trace_ids
from tests.scripted_judge import opinion
from traces_app.entries.causes import causes_by_key
from traces_app.entries.reviews import save_review


def polite():
    return Script(type="travel").call("book", {"to": "Sydney"}).say("Have a good trip.")


def test_failures_that_no_rule_found_make_an_issue_that_reviews_can_overrule(project, judge):
    unnoticed, noticed, unread = several(5, polite), several(3, failing), polite()
    group(project, *unnoticed, *noticed, unread)
    judge.reply(opinion("failure", 2, "wrong_tool", "Sydney"))
    for script in [*unnoticed, *noticed]:
        ask_opinion(run_of(project, script))

    by_rules, by_judge = group(project)

    assert by_judge.title == "The judge suspects: Wrong tool, at book"
    assert trace_ids(by_judge) == {script.trace_id for script in unnoticed}
    assert trace_ids(by_rules) == {script.trace_id for script in noticed}
    assert run_of(project, unread) not in project.runs.filter(could_show(project, None))

    passed, other_cause, confirmed, *rest = (run_of(project, script) for script in unnoticed)
    causes, origin = causes_by_key(project), confirmed.steps.get(number=2).anchors[0]
    save_review(passed.first_trace, "ann", outcome="success")
    save_review(other_cause.first_trace, "ann", cause=causes["loop"])
    save_review(confirmed.first_trace, "ann", cause=causes["wrong_tool"], origin_anchor=origin)

    assert group(project) == [by_rules, by_judge]
    assert trace_ids(by_judge) == {run.trace_id for run in (confirmed, *rest)}
