"""Finds text in the whole content of one run, which the page holds only the start of."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ingest.otlp.messages import item_lists
from ingest.storage import StoredTrace
from ingest.transcript import Step
from traces_app.text import json_text, storable, unescaped

_CONTEXT = 60
_ASCII_WORD = re.compile(r"[0-9A-Za-z]+")
# In a structured attribute these are stored in binary, and not as they are shown.
_NUMBER = re.compile(r"\d*e?\d*")
_CONSTANTS = "true false null"


@dataclass(frozen=True)
class Hit:
    step: int
    part: str
    before: str
    match: str
    after: str


def find_in_steps(steps: Iterable[Step], text: str) -> Iterator[Hit]:
    """The first match in each step, in any letter case."""
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    for step in steps:
        for part, content in parts_of(step).items():
            content = unescaped(content)
            if found := pattern.search(content):
                before = content[max(0, found.start() - _CONTEXT) : found.start()]
                after = content[found.end() : found.end() + _CONTEXT]
                yield Hit(step.number, part, *map(storable, (before, found[0], after)))
                break


def spans_that_may_hold(trace: StoredTrace, text: str) -> set[str]:
    """The ids of the spans whose bytes hold the text's words. Its other signs may be escaped."""
    words = [word.lower() for word in _ASCII_WORD.findall(text)]
    literal = [
        word.encode() for word in words if not (_NUMBER.fullmatch(word) or word in _CONSTANTS)
    ]

    def holds_them(message: Any) -> bool:
        encoded = message.SerializeToString().lower()
        return all(word in encoded for word in literal)

    is_in_logs = bool(trace.logs.resource_logs) and holds_them(trace.logs)
    spans = (span for spans in item_lists(trace.spans) for span in spans)
    return {span.span_id.hex() for span in spans if is_in_logs or holds_them(span)}


def parts_of(step: Step) -> dict[str, str]:
    """Each text that a step holds, by name."""
    arguments = step.arguments
    parts = {
        "tool": step.tool,
        "text": step.text,
        "arguments": arguments if isinstance(arguments, str | None) else json_text(arguments),
        "result": step.result,
        "error": step.error.message if step.error else None,
        "denial": step.denial,
        "reasoning": step.reasoning,
    }
    return {name: text for name, text in parts.items() if text}
