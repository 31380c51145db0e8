"""Tables of verdicts, as graders and spreadsheets write them."""

import pytest

from ingest.importers.outcomes import read_outcome
from ingest.importers.shapes import Target, Verdict
from tests.ingest.importers.samples import TRACE, read_file

CLEAN = "task_id,outcome,task_type\n1,success,café\n2,failure,\n"
EXPECTED = [
    Verdict(Target(task_id="1", task_type="café"), "success", "café"),
    Verdict(Target(task_id="2"), "failure"),
]
SAVED_AS = {
    "clean": CLEAN,
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's ANSI": CLEAN.replace(",", ";").encode("cp1252"),
    "a hint for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "a title above": "Grades, March;;\n,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "spaces and quotes": 'task_id, "outcome" , task_type\n"1", success , "café"\n2,failure\n',
    "other headings": 'Task ID,Pass/Fail,Task Type,Notes\n1,PASS,café,"a\nb"\n2,Fail,,\n',
    "an index from pandas": ",task.id,passed,task.type\n0,1,True,café\n1,2,False,\n",
    "two files joined": CLEAN.replace("\n2", "\n\ufefftask_id,outcome,task_type\n2"),
    "a Markdown table": "|task_id|outcome|type|\n|--|--|--|\n|1|✅|café|\n|2|❌||\n",
    "rows not yet graded": CLEAN + "3,,\n4,n/a,\n",
    "ids kept as text": CLEAN.replace("\n1", "\n'1").replace("\n2", '\n="2"'),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_verdicts(content):
    found = read_file(content)
    assert (found.formats, found.problems, found.entries) == (["verdicts"], [], EXPECTED)


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        (
            "success",
            ["Success", "passed", "TRUE", "1", "1,0", "1.0", "y", "OK.", "✔️", "100%", "ｐａｓｓ"],
        ),
        ("failure", ["FAILURE", "failed", "False", "0", "0.00", "no", "Not  OK", "incorrect"]),
        (None, ["", "unknown", "N/A", "?", "-", "pending"]),
    ],
)
def test_outcome_spellings(expected, spellings):
    assert {read_outcome(spelling) for spelling in spellings} == {expected}


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (f"task_id,trace_id,outcome\n1,{TRACE},1", Target(trace_id=TRACE)),
        ("task_id,trace_id,outcome\n1,,1", Target(task_id="1")),
        ("Session ID,verdict\ns1,1", Target(conversation="s1")),
        ("task,trial,variant,result\n1,2.0,v2,1", Target(task_id="1", trial=2, variant="v2")),
        ("instance_id,resolved,patch_applied\na__b-1,True,False", Target(task_id="a__b-1")),
        ("id,outcome\n7,1", Target("7", "7", "7")),
    ],
)
def test_the_most_exact_id_names_the_run(table, target):
    assert read_file(table).entries == [Verdict(target, "success")]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("3,maybe,", "'maybe' is not an outcome"),
        ("3,0.7,", "'0.7' is not an outcome"),
        (",pass,", "The row has no trace id, conversation id or task id"),
        ("1.23E+31,pass,", "A spreadsheet has rounded the id"),
        ("3,pass,late, twice", "The row has 4 cells and the header 3"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(row, problem):
    found = read_file("Title\n" + CLEAN.replace("\n2", f"\n{row}\n2"))
    assert found.entries == EXPECTED
    assert [each[: 11 + len(problem)] for each in found.problems] == [f"f, line 4: {problem}"]


def test_an_open_quote_does_not_swallow_rows_in_silence():
    found = read_file(CLEAN + '3,pass,"late\n4,pass,\n')
    assert found.problems == ["f, line 4: A quote is never closed, so the rest is left out"]


def read_score(cell):
    return read_file(f"task_id;outcome;score\n1;pass;{cell}\n")


@pytest.mark.parametrize("cell", ["\N{MINUS SIGN}1.5", "-\uff11\uff0e\uff15", "-1,5"])
def test_a_score_may_use_other_digits_and_signs(cell):
    found = read_score(cell)
    assert (found.entries[0].scores, found.problems, found.warnings) == ({"score": -1.5}, [], [])


@pytest.mark.parametrize(
    "cell", ["(1.25)", "1.25-", "1 250", "12,000.5", "2026-04-05", "#DIV/0!", "inf", "1e999"]
)
def test_a_number_that_cannot_be_read_is_reported_and_is_no_category(cell):
    found = read_score(cell)
    assert found.entries == [Verdict(Target(task_id="1"), "success")]
    assert len(found.problems) == 1


def test_a_comma_that_may_separate_thousands_is_warned_of():
    found = read_score("1,250")
    assert (found.entries[0].scores, len(found.warnings)) == ({"score": 1.25}, 1)
