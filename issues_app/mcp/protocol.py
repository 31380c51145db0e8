"""Reads one JSON-RPC message of MCP, and checks it against its HTTP headers.

The official SDK is an ASGI server of its own, and slow to load. Misstep needs only requests and
their answers, so it serves them from a Django view. The SDK's client tests the result.
"""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

STATELESS_VERSIONS = ["2026-07-28"]
HANDSHAKE_VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

VERSION_HEADER = "MCP-Protocol-Version"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


class ProtocolError(Exception):
    """With the status 200, the message was well formed and only its method failed."""

    def __init__(self, code: int, message: str, *, status: int = 200, data: Any = None) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})
        self.code, self.status = code, status


class Message(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: dict[str, Any] | None = None
    id: int | str | UnsetType = UNSET  # a notification has none


def read_message(body: bytes) -> Message:
    try:
        return msgspec.json.decode(body, type=Message)
    except msgspec.ValidationError as error:
        problem = f"Send one JSON-RPC request or notification. {error}"
        raise ProtocolError(INVALID_REQUEST, problem, status=400) from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise ProtocolError(PARSE_ERROR, "The body is not valid JSON.", status=400) from None


def is_stateless(headers: Mapping[str, str]) -> bool:
    """A client's first `initialize` comes with no version header."""
    return headers.get(VERSION_HEADER) not in (None, *HANDSHAKE_VERSIONS)


def check_stateless(message: Message, headers: Mapping[str, str]) -> None:
    """A proxy may route or allow a request by its headers, so they must agree with the body."""
    if (asked := headers[VERSION_HEADER]) not in STATELESS_VERSIONS:
        versions = {"supported": STATELESS_VERSIONS, "requested": asked}
        raise ProtocolError(
            UNSUPPORTED_VERSION, "Unsupported protocol version", status=400, data=versions
        )
    if message.id is UNSET:
        return
    params = message.params or {}
    meta = params.get("_meta")
    if not isinstance(meta, dict) or not meta.keys() >= {_VERSION_KEY, _CAPABILITIES_KEY}:
        problem = f"params._meta needs {_VERSION_KEY} and {_CAPABILITIES_KEY}."
        raise ProtocolError(INVALID_PARAMS, problem, status=400)
    in_body = {VERSION_HEADER: meta[_VERSION_KEY], "Mcp-Method": message.method}
    if message.method == "tools/call":
        in_body["Mcp-Name"] = params.get("name")  # no tool's name needs encoding in a header
    for header, value in in_body.items():
        if headers.get(header) != value:
            problem = f"The header {header} does not match the body."
            raise ProtocolError(HEADER_MISMATCH, problem, status=400)
