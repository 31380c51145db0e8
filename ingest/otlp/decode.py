"""Turns a request body, or parsed OTLP JSON, into an OTLP request.

A span or log record that cannot be read costs only itself: it is replaced by a stand-in that
carries the reason, and which storage refuses. Anything worse raises `OtlpError`.
"""

import json
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import DecodeError

from ingest.otlp import from_json, salvage
from ingest.otlp.messages import LogsRequest, OtlpError, TracesRequest

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

_ENCODINGS = {PROTOBUF: PROTOBUF, "application/protobuf": PROTOBUF, JSON: JSON}
# `int` refuses a number with thousands of digits, which would fail the whole request.
_JSON = json.JSONDecoder(strict=False, parse_int=lambda n: int(n) if len(n) < 100 else float(n))

Request = TypeVar("Request", TracesRequest, LogsRequest)


def encoding_of(content_type: str) -> str | None:
    """`PROTOBUF` or `JSON`, whatever the letter case and parameters; None for anything else."""
    return _ENCODINGS.get(content_type.partition(";")[0].strip().lower())


def decode_traces(body: bytes, content_type: str = PROTOBUF) -> TracesRequest:
    return _decode(TracesRequest, body, content_type)


def decode_logs(body: bytes, content_type: str = PROTOBUF) -> LogsRequest:
    return _decode(LogsRequest, body, content_type)


def traces_from_json(document: Any) -> TracesRequest:
    return _from_json(TracesRequest, document)


def logs_from_json(document: Any) -> LogsRequest:
    return _from_json(LogsRequest, document)


def _decode(kind: type[Request], body: bytes, content_type: str) -> Request:
    encoding = encoding_of(content_type)
    if encoding is None:
        raise OtlpError(f"the content type must be {PROTOBUF} or {JSON}")
    if encoding == JSON:
        return _from_json(kind, _parse_json(body))
    return _from_protobuf(kind, body)


def _parse_json(body: bytes) -> Any:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return msgspec.json.decode(body)
    # The slower parser also takes NaN, half emoji, invalid UTF-8 and raw line breaks.
    text = body.decode("utf-8-sig", "replace")
    try:
        try:
            return _JSON.decode(text)
        except RecursionError:
            return _JSON.decode(salvage.without_deep_json(text))
    except json.JSONDecodeError as error:
        raise OtlpError(f"the body is not valid JSON: {error}") from error


def _from_json(kind: type[Request], document: Any) -> Request:
    request = kind()
    from_json.fill_request(request, document)
    return request


def _from_protobuf(kind: type[Request], body: bytes) -> Request:
    try:
        request = kind.FromString(body)
    except DecodeError:
        try:
            request = kind.FromString(salvage.mend_request(kind, body))
        except (DecodeError, OtlpError) as error:
            raise OtlpError(f"the body is not OTLP protobuf: {_hint(body) or error}") from error
    if body and not request.ListFields():  # protobuf takes any fields it does not know
        raise OtlpError(f"the body is not OTLP protobuf: {_hint(body) or 'it holds no resource'}")
    return request


def _hint(body: bytes) -> str | None:
    if body.startswith(b"\x1f\x8b"):
        return "it looks compressed, so send Content-Encoding: gzip"
    if body.startswith(b"{"):
        return f"it looks like JSON, so send Content-Type: {JSON}"
    return None
