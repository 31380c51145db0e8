"""A table of verdicts: each row names a run, and gives its outcome, task type or scores."""

import math
import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from ingest.importers.columns import IDS, Meaning, columns_of, score_name
from ingest.importers.outcomes import read_outcome
from ingest.importers.shapes import (
    Caution,
    Context,
    Format,
    Item,
    Problem,
    Row,
    Target,
    UnreadableError,
    Verdict,
    as_text,
)
from ingest.outcomes import outcome_in, says_no_verdict
from traces_app.vocabulary import Outcome

_NUMBER = re.compile(
    r"(?P<number>[-+]?(\d+([.,]\d+)?|\.\d+)([eE][-+]?\d+)?) ?((?P<percent>%)|/ ?\d+)?"
)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Digits without a word, a spreadsheet's error such as #DIV/0!, or infinity.
_MEANT_AS_NUMBER = re.compile(r"\W*\d[\W\de]*|#\S+[!?]|[-+]?inf(inity)?", re.IGNORECASE)
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+", re.IGNORECASE)


def recognises(record: dict[str, Any]) -> bool:
    if not isinstance(record, Row):  # too many JSON records have an id and a result
        return False
    columns = columns_of(tuple(record))
    return columns.has(*IDS) and columns.has(Meaning.OUTCOME, Meaning.TASK_TYPE, Meaning.SCORE)


def read(record: dict[str, Any], context: Context) -> Iterator[Item]:
    columns = columns_of(tuple(record))
    texts = [(heading, meaning, _text(record[heading])) for heading, meaning in columns.read]
    cells = {meaning: text for _, meaning, text in texts}
    scores: dict[str, float] = {}
    for heading, meaning, text in texts:
        if meaning in (Meaning.SCORE, Meaning.OUTCOME) and _MAY_BE_THOUSANDS.fullmatch(text):
            yield Caution(f"In {heading!r:.40} a comma is read as a decimal point: 1,250 is 1.25")
        if meaning is not Meaning.SCORE or says_no_verdict(text):
            continue
        if _number(text) is None and _MEANT_AS_NUMBER.fullmatch(text):
            yield Problem(f"A score is left out: {text!r:.40} is not a number such as -1250.5")
        else:
            scores.update([_score(score_name(heading), text)])
    stated = cells.get(Meaning.OUTCOME, "")
    if columns.outcome_may_be_score and (number := _number(stated)) is not None:
        scores[score_name(columns.heading(Meaning.OUTCOME) or "")] = number
        stated = {0.0: "0", 1.0: "1"}.get(number, "")
    outcome, task_type = read_outcome(stated), cells.get(Meaning.TASK_TYPE) or None
    if outcome or task_type or scores:
        comment = cells.get(Meaning.COMMENT, "") if scores else ""
        yield Verdict(_target(cells, context), outcome, task_type, scores, comment, columns)


def _score(name: str, cell: str) -> tuple[str, float]:
    """A word becomes part of the name, as the categories of other products do."""
    if (number := _number(cell)) is not None:
        return name, number
    if outcome := outcome_in(cell):
        return name, float(outcome == Outcome.SUCCESS)
    return f"{name}: {cell}", 1.0


def _number(cell: str) -> float | None:
    """Also reads a decimal comma, `80%` and `4/5`, which is 4."""
    found = _NUMBER.fullmatch(normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-"))
    if not found or not math.isfinite(number := float(found["number"].replace(",", "."))):
        return None
    return number / 100 if found["percent"] else number


def _text(cell: Any) -> str:
    return _unguarded("" if cell is None else as_text(cell))


def _unguarded(cell: str) -> str:
    """Without what keeps a spreadsheet from taking the cell for a number or a formula."""
    if found := re.fullmatch(r"'([-+=@0-9].*)|=\"(.*)\"", cell, re.DOTALL):
        return found[1] or found[2]
    return cell


def _target(cells: dict[Meaning, str], context: Context) -> Target:
    column = next((column for column in IDS if cells.get(column)), None)
    if column is None:
        raise UnreadableError("The row has no trace id, conversation id or task id")
    name = cells[column]
    if _ROUNDED.fullmatch(name):
        raise UnreadableError(f"A spreadsheet has rounded the id to {name}; format it as text")
    if column is Meaning.TRACE:
        return Target(trace_id=name)
    if column is Meaning.CONVERSATION:
        return Target(conversation=name)
    either = name if column is Meaning.ANY_ID else None
    return Target(
        trace_id=either,
        conversation=either,
        task_id=name,
        task_type=cells.get(Meaning.TASK_TYPE) or context.options.task_type,
        trial=_trial(cells.get(Meaning.TRIAL, "")),
        variant=cells.get(Meaning.VARIANT) or context.options.variant,
    )


def _trial(cell: str) -> int | None:
    if found := re.fullmatch(r"(\d{1,9})([.,]0+)?(E\+0+)?", cell, re.IGNORECASE):
        return int(found[1])
    if cell.lower() not in ("", "nan", "n/a"):
        raise UnreadableError(f"The trial {cell!r:.40} is not a whole number")
    return None


FORMAT = Format(
    "verdicts",
    "CSV headed by trace_id, conversation_id or task_id, and outcome",
    recognises,
    read,
)
