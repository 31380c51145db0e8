"""Markdown in which other people's text stays text, within a limit in bytes.

A sender's or a person's words go only into code spans and code blocks. Markdown reads nothing
inside those, so the words cannot add a link, an image or a heading, or end the quotation.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

# Control and format characters can hide or reorder text. The joiners are needed to spell words.
_HIDDEN = ("Cc", "Cf", "Cs")
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"
_FENCE = re.compile(r"`{3,}")
_NAME_BYTES = 80


def one_line(text: str, max_bytes: int) -> str:
    spaced = " ".join(text[: max_bytes * 8].split())
    line = "".join(c for c in spaced if c in _JOINERS or unicodedata.category(c) not in _HIDDEN)
    if len(encoded := line.encode()) <= max_bytes:
        return line
    return encoded[: max_bytes - len("…".encode())].decode(errors="ignore") + "…"


def code(text: str, max_bytes: int = _NAME_BYTES) -> str:
    """A code span, for a name or a title."""
    return "`" + (one_line(text, max_bytes).replace("`", "'").strip() or "…") + "`"


@dataclass(frozen=True)
class Quoted:
    """Text in a code block, which is cut to fit. `weight` gives it more or less of the room."""

    text: str
    weight: float = 1


Line = list[str | Quoted]


@dataclass(frozen=True)
class CodeBlock:
    lines: list[Line]

    def render(self, width: int) -> str:
        lines = (
            "".join(
                one_line(part.text, int(width * part.weight)) if isinstance(part, Quoted) else part
                for part in line
            )
            for line in self.lines
        )
        return "```text\n" + _FENCE.sub("'''", "\n".join(lines)) + "\n```"


Block = str | CodeBlock


def bullets(items: Iterable[str | None]) -> str:
    return "\n".join(f"- {item}" for item in items if item)


def fitted(blocks: list[Block], max_bytes: int) -> str:
    """Cuts all quoted text alike until the whole fits. If it never does, the end is left out."""
    for width in range(300, 19, -10):
        rendered = [each if isinstance(each, str) else each.render(width) for each in blocks]
        if _size(rendered) <= max_bytes:
            break
    while _size(rendered) > max_bytes:
        rendered.pop()
    return "\n\n".join(rendered) + "\n"


def _size(blocks: list[str]) -> int:
    return sum(len(block.encode()) + len("\n\n") for block in blocks)
