"""How steps and spans are laid out: folded, aligned, searched and drawn as bars."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest import transcript
from ingest.spans import Span
from review_app.runs.alignment import align
from review_app.runs.lines import Line, arrange
from review_app.runs.search import find_in_steps
from review_app.runs.waterfall import bars
from traces_app.models import Finding, Step

T0 = 1_800_000_000 * 10**9


def steps(words):
    """`get1` is the tool get with argument 1, and `-` is a message."""
    return [
        Step(number=number, kind="message")
        if word == "-"
        else Step(number=number, kind="tool", tool=word.rstrip("0123456789"), call_key=hash(word))
        for number, word in enumerate(words.split(), start=1)
    ]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        pytest.param("get1 pay1", "get1 pay1", "1=1 2=2", id="the same"),
        pytest.param("get1 pay1", "get1 pay2", "1=1 2~2", id="other arguments"),
        pytest.param("get1 pay1", "get1 check pay1", "1=1 |2 2=3", id="a call left out"),
        pytest.param("drop pay1", "pay2", "1| 2~1", id="one tool is paired across an extra call"),
        pytest.param("- - get1 -", "- get1 -", "1:1 2: 3=2 4:3", id="talk is no difference"),
        pytest.param("think1 get1", "think2 get1", "1:1 2=2", id="nor is thought"),
        pytest.param("- -", "-", "1=1 2|", id="unless there is nothing else"),
        pytest.param("", "get1", "|1", id="no steps"),
    ],
)
def test_align(left, right, expected):
    signs = {"same": "=", "changed": "~", "only": "|", "talk": ":"}
    rows = [
        f"{getattr(row.left, 'number', '')}{signs[row.relation]}{getattr(row.right, 'number', '')}"
        for row in align(steps(left), steps(right))
    ]
    assert " ".join(rows) == expected


runs = st.lists(st.sampled_from(["-", "get1", "get2", "pay1", "think"]), max_size=9).map(" ".join)


@given(runs, runs)
def test_alignment_holds_every_step_once_and_in_order(left, right):
    rows = align(steps(left), steps(right))
    for words, side in [(left, [row.left for row in rows]), (right, [row.right for row in rows])]:
        assert [step.number for step in side if step] == list(range(1, len(words.split()) + 1))


@pytest.mark.parametrize(
    ("words", "finding_at", "expected"),
    [
        pytest.param("a a a a a", None, [([1], 0), ([2, 3, 4, 5], 4)], id="one call"),
        pytest.param("a b a b a b", None, [([1, 2], 0), ([3, 4, 5, 6], 2)], id="a cycle"),
        pytest.param("a a a a a", 4, [([1], 0), ([2, 3], 2), ([4], 0), ([5], 0)], id="a finding"),
    ],
)
def test_a_loop_folds_after_its_first_round(words, finding_at, expected):
    lines = [Line(step, [Finding()] if step.number == finding_at else []) for step in steps(words)]
    for line in lines:
        line.step.loop_start = 1
    blocks = [([line.step.number for line in b.lines], b.rounds) for b in arrange(lines)]
    assert blocks == expected


def test_parallel_calls_and_changes_of_agent_are_noted():
    made = [(1, "lead"), (2, "lead"), (2, "lead"), (3, "helper"), (4, "lead")]
    lines = [Line(Step(kind="tool", turn=turn, agent=agent)) for turn, agent in made]
    arrange(lines)
    assert [line.parallel for line in lines] == [0, 2, 2, 0, 0]
    assert [line.agent_changes for line in lines] == [True, False, False, True, True]


@pytest.mark.parametrize(
    ("fields", "text", "part"),
    [
        ({"result": '{"city": "\\u6771\\u4eac"}'}, "東京", "result"),
        ({"result": '"\\ud83d\\ude00"'}, "😀", "result"),
        ({"arguments": {"id": 9007199254740993}}, "9007199254740993", "arguments"),
        ({"reasoning": "x" * 100_000 + "Needle (a+b)"}, "needle (A+B)", "reasoning"),
        ({"error": transcript.CallError("timed out")}, "timed", "error"),
        ({"text": "abc"}, "a.c", None),
    ],
)
def test_search(fields, text, part):
    step = transcript.Step(1, "tool", "t", "s", ("s",), **fields)
    assert next((hit.part for hit in find_in_steps([step], text)), None) == part


def span(name, parent, start, end):
    return Span("t", name, parent, name, start and T0 + start * 10**6, T0 + end * 10**6, {})


def test_bars_follow_the_tree_and_leave_out_impossible_times():
    spans = [span("late", "root", 51, 101), span("root", None, 1, 101), span("odd", "late", 0, 60)]
    assert [(b.name, b.depth, b.offset, b.width, b.duration_ms) for b in bars(spans)] == [
        ("root", 0, 0, 100, 100),
        ("late", 1, 50, 50, 50),
        ("odd", 2, 0, 0, None),
    ]


def test_deep_and_circular_spans_all_get_a_row():
    chain = [span(str(depth), str(depth - 1), 1, 2) for depth in range(3000)]
    circle = [span("a", "b", 1, 2), span("b", "a", 1, 2)]
    assert [bar.depth for bar in bars(chain + circle)] == [*range(3000), 0, 1]
