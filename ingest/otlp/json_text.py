"""Parses the text of an OTLP JSON body, including what strict parsers refuse."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from ingest.otlp.messages import OtlpError, too_deep

# A map costs four levels of JSON, so what is cut off here is past the limit on values anyway.
_KEPT_DEPTH = 200
_HOPELESS_DEPTH = 100_000
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def parse_json(body: bytes) -> Any:
    """Also takes NaN, half emoji, invalid UTF-8, a byte-order mark and very deep values."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(body)
    text = body.decode("utf-8-sig", "replace")
    try:
        try:
            return _loads(text)
        except RecursionError:
            return _loads(_pruned(text))
    except json.JSONDecodeError as error:
        raise OtlpError(f"the body is not valid JSON: {error}") from error


def _loads(text: str) -> Any:
    return json.loads(text, strict=False, parse_int=_number)


def _number(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses thousands of digits


def _pruned(text: str) -> str:
    """The text with null in place of whatever lies too deep for the parser."""
    kept: list[str] = []
    depth = resume = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        character = text[token.start()]
        if character in "[{":
            depth += 1
            if depth == _KEPT_DEPTH:
                kept += text[resume : token.start()], "null"
                resume = len(text)
            elif depth == _HOPELESS_DEPTH:
                raise OtlpError(too_deep())
        elif character in "]}":
            if depth == _KEPT_DEPTH:
                resume = token.end()
            depth -= 1
    return "".join(kept) + text[resume:]
