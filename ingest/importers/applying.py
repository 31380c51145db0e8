"""Enters verdicts and labels on the traces that were found for them."""

from collections.abc import Sequence
from typing import Any

from ingest.importers.shapes import Attribution, UnreadableError, Verdict
from traces_app.causes import causes_by_key
from traces_app.entries import Entry, enter
from traces_app.models import Project, Trace
from traces_app.reviews import save_review


def enter_verdicts(verdicts: Sequence[tuple[Trace, Verdict]]) -> None:
    enter(
        [
            Entry(trace, said.outcome, {"task_type": said.task_type} if said.task_type else {})
            for trace, said in verdicts
        ]
    )


def enter_review(project: Project, trace: Trace, entry: Attribution) -> None:
    assert trace.run is not None
    steps = trace.run.steps.exclude(source_index=None)
    first_of_message: dict[Any, list[str]] = dict(
        steps.reverse().values_list("source_index", "anchors")
    )

    def anchor(index: int) -> str | None:
        """A message that is no step, such as a result, belongs to the step before it."""
        nearest = max((each for each in first_of_message if each <= index), default=None)
        is_beyond = index > max(first_of_message, default=0) + 1
        return None if nearest is None or is_beyond else first_of_message[nearest][0]

    if (origin := anchor(entry.origin)) is None:
        raise UnreadableError(f"The label points at message {entry.origin + 1}, which is no step")
    save_review(
        trace,
        entry.credit,
        origin_anchor=origin,
        cause=causes_by_key(project).get(entry.cause or ""),
        contributing_anchors=filter(None, map(anchor, entry.contributing)),
        note=entry.note,
    )
