"""Reads a tool's result for what the span did not say: that it is an error, empty or broken."""

import json
import re
from typing import Any

from ingest.dialects.reprs import from_literal
from metrics_app.verdicts.results.error_text import EDGE, gist, opening_error
from metrics_app.verdicts.results.testing import ran_tests
from metrics_app.verdicts.roles import Tool
from metrics_app.verdicts.shell import Output
from metrics_app.verdicts.wording import words
from traces_app.vocabulary import ToolRole

MAX_REPR_LENGTH = 20_000
MAX_WRAPPERS = 4
NOT_JSON: Any = object()

_DECODER = json.JSONDecoder(strict=False)  # tools put raw line breaks into strings
_WRAPPER_KEYS = words("result output content text response data body value")
_ERROR_KEYS = ("error", "Error", "errors", "error_message", "errorMessage", "exception", "err")
_STATUS_KEYS = ("status_code", "statusCode", "http_status", "status", "code")
_MESSAGE_KEYS = ("message", "error", "detail", "reason", "stderr", "text", "content", "output")
_ENVELOPE_KEYS = frozenset(
    {*_ERROR_KEYS, *_STATUS_KEYS, *_MESSAGE_KEYS, *_WRAPPER_KEYS, "type", "details", "timestamp"}
)
_RECORD_FIELDS = 4  # with this many fields of its own, a read has returned a record
_NO_ERROR = frozenset({"", "none", "null", "false", "ok", "no error", "success", "0"})
_EMPTY_TEXT = frozenset({"", "[]", "{}", "null", "None", '""', "()"})
_JSON_START = re.compile(r'\{\s*"|\[\s*[{"\[]')
_CUT_SHORT = re.compile(r"(?:\.\.\.|…|truncated[^\n]{0,60})\W{0,3}$", re.IGNORECASE)


def parse(text: str, whole: bool = False) -> Any:
    """The structure in a result that is JSON or a Python repr, else NOT_JSON.

    Unless it must be `whole`, more text may follow an object.
    """
    if not text.startswith(("{", "[", '"')):
        return NOT_JSON
    try:
        value, end = _DECODER.raw_decode(text)
        return value if end == len(text) or (isinstance(value, dict) and not whole) else NOT_JSON
    except (ValueError, RecursionError):
        value = from_literal(text) if len(text) <= MAX_REPR_LENGTH else text
        return NOT_JSON if value is text else value


def is_empty(text: str, value: Any) -> bool:
    """Nothing at all, or a structure that holds nothing, such as {"results": [], "total": 0}."""
    if text in _EMPTY_TEXT or value == [] or value == {}:
        return True
    if not isinstance(value, dict) or any(value.values()):
        return False
    return any(isinstance(item, list) and key not in _ERROR_KEYS for key, item in value.items())


def is_broken_json(text: str, value: Any) -> bool:
    """It starts like JSON but does not parse, with no sign that it was cut on purpose."""
    return value is NOT_JSON and bool(_JSON_START.match(text)) and not _CUT_SHORT.search(text[-80:])


def reported_error(text: str, value: Any, tool: Tool, depth: int = 0) -> str | None:
    """The error that a result reports, in its own words."""
    if value is NOT_JSON:
        error = opening_error(text)
        return None if error is None or ran_tests(text) else error
    if isinstance(value, dict):
        if "isError" in value or "is_error" in value:  # the tool's own flag decides
            return message_in(value) if value.get("isError") or value.get("is_error") else None
        if error := _in_fields(value, tool):
            return error
    inner = _unwrapped(value) if depth < MAX_WRAPPERS else None
    if isinstance(inner, str):
        return reported_error(inner.strip(), parse(inner.strip()), tool, depth + 1)
    return None if inner is None else reported_error("", inner, tool, depth + 1)


def _unwrapped(value: Any) -> Any:
    """What is inside an envelope that only carries it, such as [{"type": "text", "text": …}]."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        lone_block = len(value) == 1 and isinstance(value[0], dict) and len(value[0]) <= 2
        return value[0] if lone_block else None
    if isinstance(value, dict) and len(value) <= 2:
        keys = [key for key in value if key != "type"]
        return value[keys[0]] if len(keys) == 1 and keys[0] in _WRAPPER_KEYS else None
    return None


def _in_fields(fields: dict[str, Any], tool: Tool) -> str | None:
    if _ENVELOPE_KEYS.isdisjoint(fields) and not {"success", "ok"} & fields.keys():
        return None
    if tool.output is Output.TESTS:
        error = fields.get("error")
        return message_in(error) if len(fields) == 1 and _says_something(error) else None
    if fields.get("success") is False or fields.get("ok") is False:
        return message_in(fields)
    if fields.get("success") is True or fields.get("ok") is True:
        return None
    reads = tool.role is ToolRole.READ
    if reads and len(fields.keys() - _ENVELOPE_KEYS) >= _RECORD_FIELDS:
        return None  # such as a job or a log entry, whose error is the answer
    for key in _ERROR_KEYS:
        if _says_something(fields.get(key)) and not (key == "errors" and fields.get("data")):
            return message_in(fields[key] if fields[key] is not True else fields)
    for key in _STATUS_KEYS:
        status = fields.get(key)
        if (
            isinstance(status, int)
            and 400 <= status < 600
            and (key != "code" or "message" in fields)
        ):
            return f"{status} {message_in(fields)}"
    status = fields.get("status")
    failing = ("error",) if reads else ("error", "failed", "failure")
    return message_in(fields) if isinstance(status, str) and status.lower() in failing else None


def _says_something(error: Any) -> bool:
    if isinstance(error, str):
        return error[:20].strip().lower() not in _NO_ERROR
    if isinstance(error, dict):
        return any(error.values())
    return error is True or (isinstance(error, list) and bool(error))


def message_in(value: Any, depth: int = 0) -> str:
    """The words in an error structure."""
    if isinstance(value, str):
        return gist(value)
    if depth < MAX_WRAPPERS:
        if isinstance(value, list) and value:
            return message_in(value[0], depth + 1)
        for key in _MESSAGE_KEYS if isinstance(value, dict) else ():
            if value.get(key) and isinstance(value[key], str | dict | list):
                return message_in(value[key], depth + 1)
    try:
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)[:EDGE]
    except RecursionError:
        return "An error nested too deeply to show"
