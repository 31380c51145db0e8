"""JSON that keeps every digit, takes NaN, and yields only text that protobuf can hold."""

import json
import re
from typing import Any

from traces_app.text import storable

# The standard parser, since orjson reads 128-bit trace ids as floats and refuses NaN.
_DECODER = json.JSONDecoder()
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def decode_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts at a place in the text, and where it ends."""
    value, end = _DECODER.raw_decode(text, start)
    if _SURROGATE.search(text, start, end):
        mended = _ESCAPES.sub(lambda found: "\ufffd" if found[1] else found[0], text[start:end])
        value = _DECODER.decode(mended)
    return value, end


def parsed(value: Any) -> Any:
    """What a text holds if it is JSON; anything else as it is."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    try:
        inner, end = decode_at(text, 0)
    except (ValueError, RecursionError):
        return value
    return inner if end == len(text) else value


def to_json(value: Any) -> str:
    return storable(json.dumps(value, ensure_ascii=False))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)
