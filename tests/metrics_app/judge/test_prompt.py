"""What the judge is told, and what it must never be."""

from metrics_app.analysis import drain
from metrics_app.judge.asking import ask_opinion, prompt_for
from metrics_app.judge.settings import change_settings
from tests.cast import Script, record
from traces_app.entries.causes import causes_by_key
from traces_app.entries.entering import add_score, set_outcome
from traces_app.entries.reviews import save_review
from traces_app.models import Draw, Purpose

TOOLS = [{"type": "function", "name": "get_order", "description": "Finds an order."}]


def review(run, note):
    anchor, cause = run.steps.last().anchors[0], causes_by_key(run.project)["loop"]
    save_review(run.first_trace, "ana", origin_anchor=anchor, cause=cause, note=note)


def stops_early(**task):
    return Script(**task).call("get_order").say("Your refund has been issued.")


def test_it_reads_the_run_and_the_teams_words_for_its_task_type(project):
    attributes = {
        "gen_ai.system_instructions": [{"type": "text", "content": "Never refund twice."}],
        "gen_ai.tool.definitions": TOOLS,
    }
    script = Script(type="refund", attributes=attributes)
    for _ in range(4):
        script.call("get_order", {"id": 7}, error="Timed out")
    criteria = {"": "Be polite.", "refund": "Money goes back.", "return": "A label is sent."}
    change_settings(project, success_criteria=criteria)
    prompt = prompt_for(record(project, script))
    for words in ("Never refund twice.", "Finds an order.", '"step":5', '"finding":"loop"'):
        assert words in prompt.user
    assert [text in prompt.system for text in criteria.values()] == [True, True, False]
    assert "- misread_result: Drew the wrong conclusion" in prompt.system


def test_nothing_that_says_how_the_run_ended_changes_its_prompt(project):
    unlabelled = record(project, stops_early())
    labelled = record(project, stops_early(outcome="failure"))
    assert labelled.findings.count() > unlabelled.findings.count()  # some read the outcome
    plain = prompt_for(unlabelled)
    assert prompt_for(labelled) == plain

    set_outcome(labelled.first_trace, "success")
    add_score(labelled.first_trace, "grade", 0, comment="Wrong.")
    review(labelled, "It gave up.")
    drain(project)
    assert prompt_for(labelled) == plain


def test_examples_are_reviews_of_other_tasks_and_are_recorded(project, judge):
    def reviewed(request, **task):
        other = record(project, Script(request, outcome="failure", **task).say("No."))
        review(other, f"Note on {request}")
        return other

    run = record(project, Script("Mine", id="1").say("Yes."))
    reviewed("Another trial", id="1")
    reviewed("Mine", id="2")
    Draw.objects.create(trace=reviewed("A graded sample").first_trace, purpose=Purpose.GRADE)
    others = [reviewed(request).trace_id for request in ("First", "Second", "Third")]
    drain(project)
    assert ask_opinion(run).examples == others[:2]
    assert judge.prompts[0].count("Note on") == 2
    assert "Note on Second" in judge.prompts[0]
