"""OpenInference, the convention of Arize Phoenix's instrumentations."""

import re
from typing import Any

from ingest.dialects.messages import FlatHistory, Reply
from ingest.dialects.reading import Dialect, Reading, Role
from ingest.dialects.values import as_count, as_name, first, under
from ingest.spans import Attributes, Span

_ROLES = {
    "LLM": Role.MODEL,
    "TOOL": Role.TOOL,
    "AGENT": Role.AGENT,
    "GUARDRAIL": Role.ASIDE,
    "EVALUATOR": Role.ASIDE,
}
_HIDDEN = "__REDACTED__"
_HANDOFF = "handoff to "
_SIGNS_OF_A_CALL = ("llm.token_count.", "llm.input_messages.", "llm.output_messages.")
# After the convention's own name come those that hand-written spans put beside `tool.name`.
_ARGUMENTS = ("input.value", "tool.arguments", "tool.args", "tool.input")
_RESULT = ("output.value", "tool.result", "tool.output")
_AGENT_IN_NAME = re.compile(r"agent_run \[(.+)\]|([^.]+)\.run")


def _role(span: Span) -> Role | None:
    kind = (as_name(span.attributes.get("openinference.span.kind")) or "").upper()
    if kind in ("", "UNKNOWN"):
        return None
    if kind == "AGENT" and "tool.name" in span.attributes:  # guessed from "agent" in its name
        return Role.TOOL
    if kind == "LLM" and "._" in span.name and not _guess(span):  # a client's private helper
        return Role.OTHER
    return _ROLES.get(kind, Role.OTHER)


def _guess(span: Span) -> Role | None:
    """A full span may have lost its oldest attributes, and its kind with them."""
    if "tool.name" in span.attributes:
        return Role.TOOL
    return Role.MODEL if any(key.startswith(_SIGNS_OF_A_CALL) for key in span.attributes) else None


def _read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    if _HIDDEN in attributes.values():
        attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    reading.agent = reading.agent or as_name(attributes.get("agent.name"))
    if reading.role is not Role.MODEL:  # Phoenix's exports flatten it
        reading.add_metadata(under(attributes, "metadata."))
    if reading.role is Role.TOOL and _is_handoff(span):
        reading.hands_over = True
        reading.target_agent = as_name(span.name.removeprefix(_HANDOFF))
        return
    if reading.role is Role.TOOL:
        _read_tool(span, attributes, reading)
    elif reading.role is Role.MODEL:
        _read_model(attributes, reading)
        if reading.reply and attributes is span.attributes and not span.dropped_attributes:
            _restore_empty_arguments(reading.reply)
    elif reading.role is Role.AGENT:
        _read_agent(span, reading)
    if reading.role is not Role.TOOL and attributes.get("openinference.span.kind") != "EMBEDDING":
        _read_usage(attributes, reading)
        reading.add_exchange(attributes.get("input.value"), attributes.get("output.value"))


def _is_handoff(span: Span) -> bool:
    return span.name.startswith(_HANDOFF) and "tool.name" not in span.attributes


def _read_tool(span: Span, attributes: Attributes, reading: Reading) -> None:
    reading.tool = reading.tool or as_name(attributes.get("tool.name"))
    if reading.tool is None and span.name.endswith((".__call__", ".acall")):
        reading.tool = as_name(span.name.rpartition(".")[0])
    reading.call_id = reading.call_id or as_name(first(attributes, ("tool.id", "tool_call.id")))
    reading.add_exchange(first(attributes, _ARGUMENTS), sent := first(attributes, _RESULT))
    # The type describes the whole value, so it says nothing of a result taken out of a wrapper.
    if attributes.get("output.mime_type") == "application/json" and reading.result == sent:
        reading.result_is_json = sent is not None


def _read_model(attributes: Attributes, reading: Reading) -> None:
    reading.finish = reading.finish or as_name(attributes.get("llm.finish_reason"))
    reading.definitions += _offered(attributes)
    if reading.history is None and _has_flat_input(attributes) and not _flags_a_failure(attributes):
        reading.history = FlatHistory(attributes, "llm.input_messages.")
    if reading.reply is None:
        flat = Reply.flattened(attributes, "llm.output_messages.")
        whole = attributes.get("output.value")
        if flat and (not _says_something(flat) or _has_invalid_call(whole)):
            fuller = Reply.of_model(whole)
            flat = fuller if fuller and fuller.as_one().calls else flat
        reading.reply = flat if flat and (_says_something(flat) or whole is not None) else None


def _restore_empty_arguments(reply: Reply) -> None:
    """Some instrumentations leave `{}` out."""
    for call in (call for message in reply.messages for call in message.calls):
        call.arguments = {} if call.arguments is None else call.arguments


def _has_flat_input(attributes: Attributes) -> bool:
    return "llm.input_messages.0.message.role" in attributes or any(
        key.startswith("llm.input_messages.") for key in attributes
    )


def _flags_a_failure(attributes: Attributes) -> bool:
    """Flattening drops Anthropic's `is_error`, so the request itself is the better history."""
    request = attributes.get("input.value")
    return isinstance(request, str) and request.endswith("}") and '"is_error": true' in request


def _says_something(reply: Reply) -> bool:
    return any(message.text or message.calls for message in reply.messages)


def _has_invalid_call(output: Any) -> bool:
    """LangChain keeps a call that it could not parse out of the flattened messages."""
    return isinstance(output, str) and '"invalid_tool_calls": [{' in output


def _offered(attributes: Attributes) -> tuple[Any, ...]:
    offered: list[Any] = []
    while schema := attributes.get(f"llm.tools.{len(offered)}.tool.json_schema"):
        offered.append(schema)
    return tuple(offered)


def _read_agent(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    named = as_name(first(attributes, ("graph.node.name", "graph.node.id")))
    if in_name := _AGENT_IN_NAME.fullmatch(span.name):
        named = named or in_name[1] or in_name[2]
    elif span.parent_id and "." not in span.name:  # a root is named after the whole workflow
        named = named or as_name(span.name)
    reading.agent = reading.agent or named
    reading.max_turns = as_count(attributes.get("smolagents.max_steps"))


def _read_usage(attributes: Attributes, reading: Reading) -> None:
    get = attributes.get
    reading.model = reading.model or as_name(get("llm.model_name"))
    reading.provider = reading.provider or as_name(get("llm.provider") or get("llm.system"))
    reading.add_usage(
        get("llm.token_count.prompt"),
        get("llm.token_count.completion"),
        get("llm.token_count.prompt_details.cache_read"),
        get("llm.token_count.prompt_details.cache_write"),
        get("llm.cost.total"),
    )


DIALECT = Dialect(
    "openinference",
    (
        *("openinference.", "input.value", "output.value", "tool.name", "llm.model_name"),
        *("llm.token_count.", "llm.input_messages.", "llm.output_messages.", "metadata."),
    ),
    _read,
    _role,
    _guess,
)
