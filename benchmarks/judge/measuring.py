"""The judge gets the prompt of a new project, with no examples and no words on success."""

import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from django.conf import settings

from benchmarks import suggestions
from benchmarks.reporting import table
from benchmarks.risk import sets
from ingest.transcript import Transcript
from metrics_app.analysis.examining import examine
from metrics_app.judge.attempts import Judge
from metrics_app.judge.budget import Budget
from metrics_app.judge.errors import JudgeError
from metrics_app.judge.prompts import PROMPT_VERSION, opinion_task
from metrics_app.judge.replies import Reply
from metrics_app.judge.run_text import run_text
from metrics_app.verdicts import Entries, judge
from traces_app.entries.causes import DEFAULT_CAUSES, WRONG_GRADE
from traces_app.redaction import text_redactor

_COST = ("No reply", "Input tokens", "Output tokens")
OUTCOME_HEADINGS = ("Outcome", "Runs", "Failed", "Rules right", "Judge right", "Unsure", *_COST)
ORIGIN_HEADINGS = ("Origin", "Runs", "Rules right", "Judge right", "None named", *_COST)

_CAUSES = {
    key: description
    for group in DEFAULT_CAUSES.values()
    for key, description in group.items()
    if key != WRONG_GRADE
}
_Item = TypeVar("_Item")


def report(folder: Path, runs: int) -> Iterator[str]:
    """Every set is read first, so that a missing one is noticed before anything is paid for."""
    graded = {name: _some(sets.load(folder, paths), runs) for name, paths in sets.SETS.items()}
    diagnosed = {
        name: _some(suggestions.load(name, [folder / path for path in paths], f"set-{at}"), runs)
        for at, (name, paths) in enumerate(suggestions.SETS.items())
    }
    if missing := [name for name, cases in (graded | diagnosed).items() if not cases]:
        raise FileNotFoundError(f"{folder} has no labelled runs of: {'; '.join(missing)}")
    yield f"{settings.JUDGE_MODEL}, prompt version {PROMPT_VERSION}\n"
    yield table(OUTCOME_HEADINGS, ([name, *outcome_row(cases)] for name, cases in graded.items()))
    yield "\nThe rules call a run failed if it is suspect. Unsure and no reply count as wrong.\n"
    yield table(ORIGIN_HEADINGS, ([name, *origin_row(cases)] for name, cases in diagnosed.items()))
    yield "\nThe rules' origin is their first suggestion. The judge is not told that a run failed."


def outcome_row(cases: Sequence[sets.Case]) -> list[str]:
    replies, cost = _ask([case.transcript for case in cases])
    said = [reply and reply.verdict for reply in replies]
    truth = ["failure" if case.failed else "success" for case in cases]
    return [
        str(len(cases)),
        _share([case.failed for case in cases]),
        _share([case.suspect == case.failed for case in cases]),
        _share([each == true for each, true in zip(said, truth, strict=True)]),
        str(said.count("unsure")),
        *cost,
    ]


def origin_row(cases: Sequence[suggestions.Labelled]) -> list[str]:
    transcripts = [examine(case.run).transcript for case in cases]
    replies, cost = _ask(transcripts)
    named = [
        transcript.steps[reply.step - 1].source_index if reply and reply.step else None
        for transcript, reply in zip(transcripts, replies, strict=True)
    ]
    return [
        str(len(cases)),
        _share([suggestions.suggested_places(case.run)[0][:1] == [case.place] for case in cases]),
        _share([place == case.place for place, case in zip(named, cases, strict=True)]),
        str(sum(reply.step is None for reply in replies if reply)),
        *cost,
    ]


def _ask(transcripts: Sequence[Transcript]) -> tuple[list[Reply | None], list[str]]:
    """The replies, and the cells of `_COST`."""
    asker, budget, task = Judge(), Budget(), opinion_task(_CAUSES, [], {})
    redactor = text_redactor("benchmark", True, ())
    replies: list[Reply | None] = []
    for transcript in map(sets.without_labels, transcripts):
        view = judge(transcript, Entries(), sets.SETTINGS).ungraded
        text = run_text(transcript, view, sets.SETTINGS, redactor)
        try:
            replies.append(asker.ask(task, text, budget)[0])
        except JudgeError as error:
            print(f"No reply: {error}", file=sys.stderr)
            replies.append(None)
    cost = (replies.count(None), budget.input_tokens, budget.output_tokens)
    return replies, [f"{count:,}" for count in cost]


def _some(items: list[_Item], count: int) -> list[_Item]:
    return random.Random(0).sample(items, min(count, len(items)))


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits) / len(hits):.0%}"
