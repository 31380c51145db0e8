"""The events of the OpenHands SDK, each named by its `kind`."""

from typing import Any

import msgspec

from ingest.dialects.messages.formats import read_message
from ingest.dialects.messages.parts import plain_text
from ingest.dialects.messages.shapes import Call, Message, Speaker
from ingest.dialects.values import as_arguments, as_map, as_name
from ingest.importers.building import nanoseconds
from ingest.importers.formats.openhands.conversation import Conversation, exit_code_line
from ingest.importers.formats.swe_bench import ending_of
from ingest.importers.messages import UNNAMED, SourceMessage
from ingest.importers.shapes import as_text, validated
from ingest.transcript import Ending


class _Event(msgspec.Struct):
    id: str | None = None
    timestamp: str | None = None
    source: str | None = None
    llm_message: dict[str, Any] = {}
    llm_response_id: str | None = None
    thought: Any = None
    reasoning_content: str | None = None
    thinking_blocks: list[Any] | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    tool_call: dict[str, Any] | None = None
    action: dict[str, Any] | None = None
    action_id: str | None = None
    observation: dict[str, Any] = {}
    rejection_reason: str | None = None
    error: str | None = None
    code: str | None = None
    detail: str | None = None


def is_event(value: dict[str, Any]) -> bool:
    kind = value.get("kind")
    is_named_so = isinstance(kind, str) and kind.endswith(("Event", "Observation", "Condensation"))
    return is_named_so and "timestamp" in value


def take(conversation: Conversation, index: int, raw: dict[str, Any]) -> None:
    """Kinds that are not named here hold no step, and are skipped."""
    if raw["kind"] == "ConversationStateUpdateEvent":
        value = as_map(raw.get("value"))
        conversation.add_stats(value.get("stats", value))
    elif raw["kind"] == "SystemPromptEvent":
        conversation.head.instructions = plain_text(raw.get("system_prompt"))
    elif raw["kind"] == "ConversationErrorEvent":
        detail = ": ".join(as_text(raw[key]) for key in ("code", "detail") if raw.get(key))
        conversation.head.ending, conversation.head.ending_detail = ending_of(detail)
    elif raw["kind"] == "PauseEvent":
        conversation.head.ending = Ending.PAUSED
    elif raw["kind"] in ("MessageEvent", "ActionEvent"):
        _take_message(conversation, index, validated(raw, _Event), raw["kind"] == "ActionEvent")
    elif raw["kind"] in ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation"):
        event = validated(raw, _Event)
        text, failed = _result(event, raw["kind"])
        cause = event.action_id or event.tool_call_id
        conversation.add_result(index, nanoseconds(event.timestamp), cause, text, failed=failed)


def _take_message(conversation: Conversation, index: int, event: _Event, is_action: bool) -> None:
    role = "assistant" if event.source == "agent" else "user"
    said = (
        _action(event)
        if is_action
        else read_message(event.llm_message | {"role": role}, Speaker.USER)
    )
    placed = SourceMessage(index, said, end_ns=nanoseconds(event.timestamp))
    if said.speaker is Speaker.ASSISTANT:
        conversation.add_reply(placed, event.id or index, event.llm_response_id)
    elif event.source != "environment":
        conversation.messages.append(placed)


def _action(event: _Event) -> Message:
    said = read_message({"role": "assistant", "content": event.thinking_blocks}, Speaker.ASSISTANT)
    said.text, said.reasoning = plain_text(event.thought), event.reasoning_content or said.reasoning
    sent = as_map((event.tool_call or {}).get("function")) or event.tool_call or {}
    action = {key: value for key, value in (event.action or {}).items() if key != "kind"}
    arguments = as_arguments(sent.get("arguments", action))
    name = event.tool_name or as_name(sent.get("name")) or UNNAMED
    said.calls = [Call(event.tool_call_id, name, arguments)]
    return said


def _result(event: _Event, kind: str) -> tuple[str | None, bool]:
    if kind == "UserRejectObservation":
        return f"The user rejected this action: {event.rejection_reason}", True
    if kind == "AgentErrorEvent":
        return event.error, True
    seen = event.observation
    text = plain_text(seen.get("content", seen.get("output")))
    if text is None and "content" not in seen:
        text = as_text({key: value for key, value in seen.items() if key != "kind"})
    text = (text or "") + exit_code_line(seen.get("exit_code"))
    return text, True in (seen.get("is_error"), seen.get("error"))
