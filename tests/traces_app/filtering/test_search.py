import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cast import Script, record
from traces_app.filtering.run_filter import filter_runs
from traces_app.filtering.search import words_of_query, words_of_run


@pytest.mark.parametrize(
    ("query", "found"),
    [
        pytest.param("PARCEL", True, id="request, in any case"),
        pytest.param("A-1001", True, id="an id with a dash"),
        pytest.param("1001", True, id="part of an id"),
        pytest.param("order", True, id="part of a tool's name"),
        pytest.param("wareho", True, id="the last word is a prefix"),
        pytest.param("w", False, id="but not if it is one letter"),
        pytest.param("timed out", True, id="an error"),
        pytest.param("配送", True, id="inside Japanese"),
        pytest.param("second", True, id="after a line break in JSON"),
        pytest.param("café", True, id="accents"),
        pytest.param("parcel unicorn", False, id="every word must be there"),
        pytest.param("' & | ! ( :* \\", False, id="no word at all"),
    ],
)
def test_search(project, query, found):
    script = Script("Where is my parcel? 注文の配送状況")
    script.call(
        "get_order", {"id": "A-1001"}, {"at": "warehouse", "shop": "Café Blau\nsecond floor"}
    )
    record(project, script.call("track", error="timed out").say("Soon."))

    assert filter_runs(project, {"q": query}).exists() is found


def test_a_run_of_very_many_words_is_stored_and_its_request_found(project):
    script = Script("Find the needle.")
    for page in range(60):
        script.call("read", {"page": page}, " ".join(f"w{page}x{word}" for word in range(2500)))
    record(project, script)

    assert filter_runs(project, {"q": "needle"}).count() == 1


def test_runs_are_found_by_attribute(project):
    gold = Script(attributes={"customer.tier": "gold"}).say("Hello.")
    record(project, gold, Script(attributes={"customer.tier": "free"}).say("gold"))

    assert filter_runs(project, {"attribute": "customer.tier=gold"}).get().trace_id == gold.trace_id


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"aZ7_-. \n\0ßİ—\xa0東京\ud83d", "x" * 39]), max_size=12))
def test_a_run_and_a_query_are_cut_into_the_same_words(pieces):
    text = "".join(pieces)
    asked = (words_of_query(text) or "").removesuffix(":*").replace("&", "").split()

    assert sorted(words_of_run([text], {}).split()) == sorted(set(asked))


def test_words_said_beside_a_tool_call_are_found(project):
    script = Script().call("get_order", {"id": 7})
    output = next(each for each in script.spans[0].attributes if "output.messages" in each.key)
    (message,) = json.loads(output.value.string_value)
    message["parts"].insert(0, {"type": "text", "content": "Let me consult the ledger."})
    output.value.string_value = json.dumps([message])
    record(project, script)

    assert filter_runs(project, {"q": "ledger"}).count() == 1


@pytest.mark.parametrize(
    ("query", "task_ids"),
    [
        pytest.param("user_task_12", {"user_task_12"}, id="an exact task id"),
        pytest.param('"user_task_12"', {"user_task_12", "user_task_120", "refund"}, id="quoted"),
        pytest.param("task_12", {"user_task_12", "user_task_120", "refund"}, id="no such id"),
        pytest.param("refund", {"user_task_12", "user_task_120", "refund"}, id="a plain word"),
    ],
)
def test_an_exact_id_finds_only_its_own_runs(project, query, task_ids):
    names = ["user_task_12", "user_task_120", "refund"]
    record(project, *(Script("Refund the user.", id=name).say("Task 12.") for name in names))

    assert {run.task_id for run in filter_runs(project, {"q": query})} == task_ids
