"""Reads chat messages, as OpenAI, Anthropic and the benchmarks spell them, into one shape."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from ingest.importers.json_text import as_text, to_json
from ingest.importers.shapes import UnreadableError, shaped

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TEXT_BLOCKS = {"text", "input_text", "output_text", "summary_text", "refusal", None}
_THINKING_BLOCKS = {"thinking", "reasoning", "reasoning_text"}
_CALL_BLOCKS = {"tool_use", "server_tool_use", "mcp_tool_use"}
_CALL_ITEMS = {"function_call", "custom_tool_call"}
_RESULT_ITEMS = {"function_call_output", "custom_tool_call_output"}


@dataclass(slots=True)
class Call:
    name: str
    arguments: Any  # an object, or text that may be broken JSON
    id: str | None = None


@dataclass(slots=True)
class Result:
    text: str
    call_id: str | None = None
    tool: str | None = None
    error: str | None = None  # only where the source flags one


@dataclass(slots=True)
class Message:
    index: int
    role: str  # system, user, assistant or tool
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    images: list[str] = field(default_factory=list)  # as URLs
    name: str | None = None
    model: str | None = None
    usage: dict[str, int] = field(default_factory=dict)  # by the last word of its attribute
    finish_reason: str | None = None
    continues: bool = False  # the same model call as the message before


class _Function(msgspec.Struct):
    name: str
    arguments: Any = None
    input: Any = None


class _Call(msgspec.Struct):
    id: str | int | None = None
    function: _Function | str | None = None
    custom: _Function | None = None
    name: str | None = None
    arguments: Any = None
    args: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Block(msgspec.Struct):
    type: str | None = None
    text: str | None = None
    content: Any = None
    refusal: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    is_error: bool | None = None
    image_url: dict[str, Any] | str | None = None
    source: Any = None


class _Raw(msgspec.Struct):
    role: str | None = None
    type: str | None = None
    content: Any = None
    name: str | None = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None
    tool_call_id: str | int | None = None
    tool_call: _Call | None = None
    call_id: str | None = None
    id: str | int | None = None
    arguments: Any = None
    input: Any = None
    output: Any = None
    error: Any = None
    is_error: bool | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: str | None = None
    summary: list[_Block] | None = None
    model: str | None = None
    usage: _Usage | None = None
    finish_reason: str | None = None
    stop_reason: str | None = None


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and (
        "role" in value or value.get("type") in (*_CALL_ITEMS, *_RESULT_ITEMS, "reasoning")
    )


def read_messages(values: list[Any]) -> list[Message]:
    messages: list[Message] = []
    for index, value in enumerate(values):
        try:
            raw = shaped(value, _Raw)
            message = _message(index, raw) if raw.role else _item(index, raw)
        except UnreadableError as error:
            raise UnreadableError(f"Message {index + 1}: {error}") from None
        # The Responses API spreads one answer over several items, each with a type.
        follows = bool(messages) and messages[-1].role == message.role == "assistant"
        message.continues = follows and bool(raw.type) and not (raw.role and messages[-1].text)
        messages.append(message)
    return messages


def _message(index: int, raw: _Raw) -> Message:
    role = _ROLES.get((raw.role or "").strip().lower())
    if role is None:
        raise UnreadableError(f"the role {raw.role!r:.40} is not system, user, assistant or tool")
    message = Message(index, role, name=raw.name, model=raw.model, usage=_usage(raw.usage))
    message.finish_reason = raw.finish_reason or raw.stop_reason
    if role == "tool":
        message.results = [_result(raw)]
        return message
    reasoning = raw.reasoning if isinstance(raw.reasoning, str) else None
    message.reasoning = raw.reasoning_content or reasoning or ""
    _add_content(message, raw.content or raw.refusal)
    message.calls += map(_call, raw.tool_calls or [])
    if raw.function_call:
        message.calls.append(Call(raw.function_call.name, raw.function_call.arguments))
    return message


def _item(index: int, raw: _Raw) -> Message:
    """One of the flat items of the Responses API."""
    if raw.type in _CALL_ITEMS and raw.name:
        call = Call(raw.name, _either(raw.arguments, raw.input), raw.call_id)
        return Message(index, "assistant", calls=[call])
    if raw.type in _RESULT_ITEMS:
        return Message(index, "tool", results=[Result(_result_text(raw.output), raw.call_id)])
    if raw.type == "reasoning":
        summary = "\n\n".join(block.text or "" for block in raw.summary or [])
        return Message(index, "assistant", reasoning=summary)
    if raw.type and raw.type.endswith("_call") and raw.type not in _CALL_ITEMS:  # the provider's
        call = Call(raw.name or raw.type.removesuffix("_call"), raw.arguments, raw.call_id)
        results = [] if raw.output is None else [Result(_result_text(raw.output), raw.call_id)]
        return Message(index, "assistant", calls=[call], results=results)
    if raw.type and raw.type.endswith("_call_output"):
        return Message(index, "tool", results=[Result(_result_text(raw.output), raw.call_id)])
    raise UnreadableError("it has no role")


def _add_content(message: Message, content: Any) -> None:
    if not isinstance(content, list):
        message.text = "" if content is None else as_text(content)
        return
    for value in content:
        block = _Block(text=value) if isinstance(value, str) else shaped(value, _Block)
        said = block.text or block.refusal or block.thinking or block.content or ""
        if block.type in _TEXT_BLOCKS:
            message.text = _joined(message.text, as_text(said))
        elif block.type in _THINKING_BLOCKS:
            message.reasoning = _joined(message.reasoning, as_text(said))
        elif block.type in _CALL_BLOCKS:
            message.calls.append(Call(block.name or "unnamed", block.input, block.id))
        elif block.tool_use_id or block.type == "tool_result":
            text = _result_text(block.content)
            error = text if block.is_error else None
            message.results.append(Result(text, block.tool_use_id, error=error))
        elif url := _image_url(block):
            message.images.append(url)
        elif block.type != "redacted_thinking":
            message.text = _joined(message.text, f"[{block.type}]")


def _joined(first: str, second: str) -> str:
    return f"{first}\n\n{second}" if first and second else first or second


def _image_url(block: _Block) -> str | None:
    if block.type == "image" and isinstance(source := block.source, dict):
        inline = f"data:{source.get('media_type')};base64,{source.get('data')}"
        return as_text(source.get("url") or inline)
    url = block.image_url.get("url") if isinstance(block.image_url, dict) else block.image_url
    return url if isinstance(url, str) else None


def _call(raw: _Call) -> Call:
    call_id = None if raw.id is None else str(raw.id)
    function = raw.function or raw.custom
    if isinstance(function, _Function):
        return Call(function.name, _either(function.arguments, function.input), call_id)
    if name := function or raw.name:
        return Call(name, _either(raw.arguments, raw.args), call_id)
    raise UnreadableError("a tool call has no name")


def _result(raw: _Raw) -> Result:
    text = _result_text(raw.content)
    error = None
    if raw.error or raw.is_error:
        error = as_text(raw.error) if raw.error and raw.error is not True else text
    call_id = _either(raw.tool_call_id, raw.id)
    tool = raw.name or (raw.tool_call and _call(raw.tool_call).name) or None
    return Result(text or error or "", None if call_id is None else str(call_id), tool, error)


def _result_text(content: Any) -> str:
    """Blocks of text as that text; any other structure as JSON."""
    if content is None:
        return ""
    if isinstance(content, list) and content and all(map(_is_text_block, content)):
        return "\n\n".join(as_text(block.get("text", block.get("content"))) for block in content)
    return content if isinstance(content, str) else to_json(content)


def _is_text_block(value: Any) -> bool:
    is_text = isinstance(value, dict) and value.get("type") in ("text", "input_text", "output_text")
    return is_text and ("text" in value or "content" in value)


def _usage(raw: _Usage | None) -> dict[str, int]:
    if raw is None:
        return {}
    read, written = raw.cache_read_input_tokens, raw.cache_creation_input_tokens
    given = raw.prompt_tokens
    if given is None and raw.input_tokens is not None:  # Anthropic counts the cache apart
        given = raw.input_tokens + (read or 0) + (written or 0)
    counts = {
        "input_tokens": given,
        "output_tokens": _either(raw.completion_tokens, raw.output_tokens),
        "cache_read.input_tokens": read,
        "cache_creation.input_tokens": written,
    }
    return {name: count for name, count in counts.items() if count is not None}


def _either(first: Any, second: Any) -> Any:
    return second if first is None else first
