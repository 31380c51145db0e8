"""Cleans and shortens text so that a text or JSON column can store it."""

import hashlib
import json
import math
import re
from functools import partial
from typing import Any

import msgspec

from traces_app.web.formatting import number

LABEL_LENGTH = 200  # at four bytes a character, three labels still fit one B-tree entry
PREVIEW_LENGTH = 240
LONG_PREVIEW_LENGTH = 10_000

_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-fA-F]{4})+")
_json_encoder = partial(
    json.JSONEncoder,
    ensure_ascii=False,
    check_circular=False,
    separators=(",", ":"),
    default=partial(msgspec.to_builtins, enc_hook=str),
)
# Made once, because making an encoder takes as long as encoding a small value.
_ENCODER, _SORTING_ENCODER = _json_encoder(), _json_encoder(sort_keys=True)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """The text with a visible mark for NUL and half emoji, which PostgreSQL refuses."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def unescaped(text: str) -> str:
    """JSON text may spell 東 as `\\u6771`. People read and search for the character."""
    return _ESCAPES.sub(decode_escapes, text) if "\\u" in text else text


def decode_escapes(escapes: re.Match[str]) -> str:
    return escapes[0] if escapes[0] == "\\\\" else json.loads(f'"{escapes[0]}"')


def counted(count: int, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def label(text: str) -> str:
    """A name that is stored, indexed and grouped by: a task type, a tool, a model."""
    if len(text) > LABEL_LENGTH:
        # Two long names that begin alike must not become one.
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()
        text = shorten(text, LABEL_LENGTH - len(digest)) + digest
    return storable(text)


def preview(text: str, length: int = PREVIEW_LENGTH) -> str:
    """The start of a text, on one line."""
    text = unescaped(text[: length * 8])
    line = " ".join(text[: length + 16].split())  # enough, unless it has much white space
    if len(line) <= length < len(text):
        line = " ".join(text.split())
    return shorten(storable(line), length)


def json_text(value: Any, *, sort_keys: bool = False) -> str:
    """Compact JSON with real characters and every digit of every number."""
    if type(value) is int:  # a common argument, for which the encoder takes ten times as long
        return str(value)
    return (_SORTING_ENCODER if sort_keys else _ENCODER).encode(value)


def storable_value(value: Any) -> Any:
    """A JSON value without what `jsonb` refuses: NUL, half emoji, NaN and infinity."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(str(key)): storable_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [storable_value(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
