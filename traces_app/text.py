"""Makes text from a sender fit for a text column."""

import re

LABEL_LENGTH = 200  # at four bytes a character, three labels still fit one B-tree entry
PREVIEW_LENGTH = 240
LONG_PREVIEW_LENGTH = 10_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """The text with a visible mark for NUL and half emoji, which PostgreSQL refuses."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def label(text: str) -> str:
    """A name that is stored, indexed and grouped by: a task type, a tool, a model."""
    return storable(shorten(text, LABEL_LENGTH))


def preview(text: str, length: int = PREVIEW_LENGTH) -> str:
    """The start of a text, on one line."""
    return storable(shorten(" ".join(text[: length * 4].split()), length))
