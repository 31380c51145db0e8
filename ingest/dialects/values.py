"""Converts attribute values of any type to the type that is expected. Nothing here raises."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from traces_app.text import decode_escapes, json_text

MAX_JSON_DEPTH = 100
MAX_COUNT = 2**40  # so that the sum over a whole run still fits 64 bits

_OPENS_JSON = re.compile(r"\s*[\[{]")
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+(?P<closed>")?|[\[\]{},]', re.DOTALL)
_HALF_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{0,3}$")
_WIDE_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def parse_json(text: str) -> Any:
    """The parsed value, or the text itself if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass  # the slower parser also takes NaN, half emoji and numbers too large for a float
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return text


def _finite_or_text(digits: str) -> float | str:
    number = float(digits)
    return number if math.isfinite(number) else digits


_DECODER = json.JSONDecoder(parse_constant=str, parse_float=_finite_or_text)


def opens_json(text: str) -> bool:
    return _OPENS_JSON.match(text) is not None


def structured(value: Any) -> Any:
    """A list or map, whether it came as one or as JSON text; anything else is left alone."""
    return parse_json(value) if isinstance(value, str) and opens_json(value) else value


def unquoted(value: Any) -> Any:
    """The text inside a JSON string; anything else is left alone."""
    return parse_json(value) if isinstance(value, str) and value.startswith('"') else value


def as_map(value: Any) -> dict[str, Any]:
    value = structured(value)
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    value = structured(value)
    return value if isinstance(value, list) else []


def parse_truncated_json(text: str) -> Any:
    """The part of truncated JSON that can be parsed, or None."""
    closers: list[str] = []
    whole_until, depth_there, in_string = 0, 0, False
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        if mark == '"':
            if in_string := token["closed"] is None:
                text = _HALF_ESCAPE.sub("", text[: token.end()])
                break
            continue
        if mark in "[{":
            closers.append("]" if mark == "[" else "}")
        elif mark != "," and closers:
            closers.pop()
        whole_until, depth_there = token.start() if mark == "," else token.end(), len(closers)
    if not depth_there:
        return None
    ending = "".join(reversed(closers))
    for mended in (text + '"' * in_string + ending, text[:whole_until] + ending):
        if not isinstance(value := parse_json(mended), str):
            return value
    return None


def to_json(value: Any, *, sort_keys: bool = False) -> str:
    try:
        return json_text(value, sort_keys=sort_keys)
    except (ValueError, TypeError, RecursionError):
        return '"(nested too deeply to show)"'


def as_text(value: Any) -> str | None:
    """Text as it was sent, with real characters for JSON's escapes; JSON for anything else."""
    if isinstance(value, str):
        if "\\u" in value and (opens_json(value) or value[0] == '"'):
            return _WIDE_ESCAPES.sub(decode_escapes, value)
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else to_json(value)


def as_arguments(value: Any) -> Any:
    """Plain JSON values where the arguments are JSON within the nesting limit, else their text."""
    if value is None:
        return None
    text = value if isinstance(value, str) else as_text(value) or ""
    if not text:
        return {}  # providers send this for a call with no arguments
    if len(text) > MAX_JSON_DEPTH and _too_deep(text):
        return text
    parsed = parse_json(text)
    if parsed is text:
        return as_text(text)
    if isinstance(parsed, str) and not _too_deep(parsed):
        return structured(parsed)  # encoded twice
    return parsed


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_JSON_DEPTH:
        return False
    depth = 0
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if depth > MAX_JSON_DEPTH:
            return True
    return False


def as_name(value: Any) -> str | None:
    """A name or an id as text. Numbers are accepted, and blank text is None."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def as_number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value.strip('" ') if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_amount(value: Any) -> float | None:
    """A cost or a duration."""
    number = None if value is None else as_number(value)
    return number if number is not None and 0 <= number < MAX_COUNT else None


def as_count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value < MAX_COUNT else None
    number = as_amount(value)
    return int(number) if number is not None and number.is_integer() else None


def is_true(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("true", "1", "yes")
    return isinstance(value, int | float) and value == 1


def first(values: Mapping[str, Any], keys: Iterable[str]) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def under(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The entries whose keys start with the prefix, without it."""
    return {key[len(prefix) :]: value for key, value in values.items() if key.startswith(prefix)}
