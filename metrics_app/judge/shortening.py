"""Writes a run as JSON Lines that fit a size, and says what had to be left out.

Long texts lose their middle first. If that is not enough, steps from the run's middle go.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from metrics_app.judge.run_text import Record, RunText, as_text
from traces_app.text import json_text

_SHORTEST_TEXT = 200  # characters
_SHRINK = 0.8
_SETTING_SHARE = 8  # the instructions say what is right, so they may be this many times as long
_MAX_LISTED_RANGES = 12

# Some readers take these for line breaks, and local servers take the rest for the start or the end
# of a message. With its first character written as a JSON escape, each is plain text.
_CONTROL_TEXT = re.compile(
    "[\x85\u2028\u2029]|<(?=[|\uff5c]|/?s>|</?SYS>>|(?:start|end)_of_turn>|[be]os>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_[A-Z]+)\])"
)


class Fitted(NamedTuple):
    lines: list[str]
    shortened: str  # what was left out, in sentences; empty if nothing was


def json_line(record: Record) -> str:
    """All text from a run is inside JSON strings, so it can never start a line of the prompt."""
    return _CONTROL_TEXT.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text(record))


def fit(run: RunText, max_bytes: int) -> Fitted | None:
    """None if not even the first and the last step fit."""
    for text_length, step_count in _limits(max_bytes, len(run.steps)):
        draft = _Draft(run, text_length, _steps_to_keep(run, step_count))
        lines, size = [], 0
        for line in map(json_line, draft.records()):
            lines.append(line)
            size += len(line.encode()) + 1
            if size > max_bytes:
                break
        else:
            return Fitted(lines, draft.what_was_left_out())
    return None


def _limits(text_length: int, step_count: int) -> Iterator[tuple[int, int]]:
    """Ever smaller limits on the length of one text and on the number of steps."""
    while text_length > _SHORTEST_TEXT:
        yield text_length, step_count
        text_length = int(text_length * _SHRINK)
    yield _SHORTEST_TEXT, step_count
    while step_count > 2:
        step_count = int(step_count * _SHRINK)
        yield _SHORTEST_TEXT, step_count


def _steps_to_keep(run: RunText, count: int) -> set[int]:
    """Up to a third are steps with a finding or a user's turn. The rest are at the two ends."""
    last = len(run.steps)
    notable = [finding["at_step"] for finding in run.findings if "at_step" in finding]
    notable += [step["step"] for step in run.steps if step["kind"] == "user"]
    kept = set(notable[: count // 3])
    for distance in range(last):
        for number in (1 + distance, last - distance):
            if len(kept) >= count:
                return kept
            kept.add(number)
    return kept


@dataclass
class _Draft:
    run: RunText
    text_length: int
    kept_steps: set[int]
    left_out_steps: list[int] = field(default_factory=list)
    cut_steps: list[int] = field(default_factory=list)
    cut_parts: dict[str, None] = field(default_factory=dict)  # as an ordered set

    def records(self) -> Iterator[Record]:
        run = self.run
        if run.setting:
            yield self._part("the instructions", run.setting, _SETTING_SHARE)
        if self.text_length > _SHORTEST_TEXT:
            yield from (self._part("the list of tools", tool) for tool in run.tools)
        elif run.tools:
            self.cut_parts["the list of tools"] = None
            names = [tool.get("offered_tool") for tool in run.tools]
            yield {"offered_tools": _cut(names, self.text_length * _SETTING_SHARE)}
        for is_kept, group in groupby(run.steps, lambda step: step["step"] in self.kept_steps):
            if is_kept:
                yield from map(self._step, group)
            else:
                numbers = [step["step"] for step in group]
                self.left_out_steps += numbers
                yield {"steps_left_out": _ranges(numbers)}
        yield self._part("the ending", run.ending)
        for finding in run.findings:
            if "at_step" not in finding or finding["at_step"] in self.kept_steps:
                yield self._part("the findings", finding)

    def what_was_left_out(self) -> str:
        sentences = []
        if self.left_out_steps:
            sentences.append(f"The judge did not see {_steps(self.left_out_steps)}.")
        places = [*self.cut_parts, *([_steps(self.cut_steps)] if self.cut_steps else [])]
        if places:
            sentences.append(f"Long texts were cut in {' and in '.join(places)}.")
        return " ".join(sentences)

    def _step(self, step: Record) -> Record:
        shown = _cut_fields(step, self.text_length)
        if shown != step:
            self.cut_steps.append(step["step"])
        return shown

    def _part(self, name: str, record: Record, share: int = 1) -> Record:
        shown = _cut_fields(record, self.text_length * share)
        if shown != record:
            self.cut_parts[name] = None
        return shown


def _cut_fields(record: Record, length: int) -> Record:
    return {name: _cut(value, length) for name, value in record.items()}


def _cut(value: Any, length: int) -> Any:
    text = as_text(value)
    if len(text) <= length:
        return value
    half = length // 2
    return f"{text[:half]} [… {len(text) - 2 * half} characters left out …] {text[-half:]}"


def _steps(numbers: list[int]) -> str:
    return f"step{'s' if len(numbers) > 1 else ''} {_ranges(numbers)}"


def _ranges(numbers: Iterable[int]) -> str:
    """Such as "2, 5 to 9"."""
    ranges = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        ranges.append(f"{first} to {rest[-1]}" if rest else str(first))
    listed = ", ".join(ranges[:_MAX_LISTED_RANGES])
    return f"{listed} and later ones" if len(ranges) > _MAX_LISTED_RANGES else listed
