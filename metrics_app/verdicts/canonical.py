"""When two calls, two results or two errors count as the same."""

import json
import re
from hashlib import blake2b
from http import HTTPStatus
from typing import Any

from ingest.transcript import Step
from traces_app.text import json_text, preview

# Timestamps sit in a result's header or footer, so a long one is only cleaned at its ends.
CLEANED_AT_EACH_END = 8_000
ERROR_SIGNATURE_LENGTH = 160

_PER_REQUEST_KEY = re.compile(
    r"(?:x[-_])?(request|req|trace|span|correlation|call|tool_call|idempotency)[-_]?(?:id|key)"
    r"|(timestamp|ts|nonce)",
    re.IGNORECASE,
)
_UUID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
_VOLATILE = re.compile(
    r"""
    \b(?=\w)(?:
        \d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?
      | \d\d:\d\d:\d\d(?:[.,]\d{1,9})?
      | 1\d{9}(?:\d{3}|\.\d{1,9})\b                         # Unix time, finer than a second
      | \d{1,6}\.\d{1,9}\ ?(?:m?s|secs?|seconds)\b | \d{1,6}\ ?ms\b
      | 0x[0-9a-f]{8,16}\b
      | req[-_](?=[a-z]{0,40}\d)[\w-]{1,64}
      | (?: (?:request|req|trace|span|correlation|call|chunk)[-_ ]?id
          | timestamp | ts | nonce | now | (?:server_|current_)?time
          | (?:fetched|retrieved|checked|generated|served)_?at
          | (?:elapsed|latency|took|duration)(?:_?(?:ms|time|seconds))?
        )\\?["']?\ ?[:=]\ ?\\?["']?[\w.:+-]{1,64}(?:\ \d\d:\d\d[\d:.]{0,13})?
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_UUIDS = re.compile(_UUID, re.IGNORECASE)
_JSON_QUOTE = re.compile(r'(?<!\\)"')
_STATUS_PHRASES = "|".join(f"{each.value} {each.phrase}" for each in HTTPStatus if each >= 400)
_VARIABLE_PARTS = re.compile(
    rf"(?<!\w)(?!{_STATUS_PHRASES}|(?<=HTTP )[45]\d\d\b)"
    r"""(?:'[^']{1,80}'|"[^"]{1,80}"|[\w.+-]{1,64}@[\w.-]{1,64}|https?://\S{1,200}"""
    r"""|[#$]?[\w-]{0,40}\d(?:[\w-]|[.,:/](?=\w)){0,60})"""
)


def plain(value: Any) -> Any:
    """The value without differences that mean nothing: 1 against 1.0, null against absent."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def encoded(value: Any) -> bytes:
    """JSON with sorted keys, for comparing."""
    return json_text(value, sort_keys=True).encode(errors="replace")


def call_key(step: Step) -> int:
    """A signed 64-bit hash that is equal for equal calls, in this run or any other."""
    arguments = plain(step.arguments)
    if isinstance(arguments, str):
        arguments = arguments.strip()
    elif isinstance(arguments, dict) and len(arguments) > 1:
        tool = (step.tool or "").lower()
        arguments = {key: item for key, item in arguments.items() if not _per_request(key, tool)}
    brief = step.text if step.target_agent and arguments is None else None
    digest = blake2b(encoded([step.tool, step.target_agent, arguments, brief]), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)


def _per_request(key: str, tool: str) -> bool:
    """For `approve_request`, `request_id` is the subject of the call and not a tag on it."""
    match = _PER_REQUEST_KEY.fullmatch(key)
    return match is not None and (match[1] is None or match[1].lower() not in tool)


def result_key(result: str) -> int:
    """Equal for results that differ only in layout, timestamps, timings and request ids."""
    text = result.strip()
    if text.startswith(("{", "[")):
        try:
            text = encoded(plain(json.loads(text))).decode()
        except (ValueError, RecursionError):
            text = " ".join(text.split())
    edge = CLEANED_AT_EACH_END
    if len(text) <= 2 * edge:
        return hash(_VOLATILE.sub("", text))
    return hash((_VOLATILE.sub("", text[:edge]), text[edge:-edge], _VOLATILE.sub("", text[-edge:])))


def error_key(message: str) -> int:
    """Equal for the same error about the same thing."""
    return hash(_UUIDS.sub("", _VOLATILE.sub("", message[:CLEANED_AT_EACH_END])))


def error_signature(message: str) -> str:
    """The message without its ids, numbers and quoted values, to group errors across runs."""
    text = preview(message)
    if text.startswith(('{"', '[{"')):  # in JSON every word is quoted, and none would be left
        text = _JSON_QUOTE.sub("", text).replace('\\"', '"')
    return preview(_VARIABLE_PARTS.sub("…", text), ERROR_SIGNATURE_LENGTH)
