"""Message lists of OpenAI (Chat Completions, Responses) and Anthropic, one run a record."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ingest.dialects.messages.parts import plain_text
from ingest.importers.formats.lookalikes import likely_name
from ingest.importers.ids import TRACE_BYTES, any_id, own_id
from ingest.importers.messages import is_message, read_messages
from ingest.importers.outcomes import read_outcome
from ingest.importers.runs import Head, chat_request
from ingest.importers.shapes import (
    Context,
    Format,
    Item,
    UnreadableError,
    as_text,
    first_of,
    parsed,
    validated,
)
from ingest.importers.text_calls import warn_of_unread_commands
from traces_app.vocabulary import Outcome

_LISTS = ("messages", "input", "contents", "conversation", "trajectory", "history")
_PASSED_ON = {
    "complexity": "task.complexity",
    "min_steps": "task.min_steps",
    "claim": "task.claim",
    "conversation_id": "gen_ai.conversation.id",
    "session_id": "session.id",
    "environment": "deployment.environment.name",
}


class _Labels(msgspec.Struct):
    """Read from the record or its `metadata`, with a dot or an underscore after `task`."""

    trace_id: str | None = None
    id: str | int | None = None
    task_type: str | None = None
    task_id: str | int | None = None
    trial: int | None = None
    variant: str | int | float | None = None
    outcome: Any = None
    success: Any = None
    reward: Any = None
    expected_actions: list[str | dict[str, Any]] | None = None
    model: str | None = None
    system: Any = None
    instructions: str | None = None
    tools: list[Any] | None = None
    functions: list[Any] | None = None


def recognises(record: dict[str, Any]) -> bool:
    return any(is_message(first_of(record, key)) for key in _LISTS) and not likely_name(record)


def read(record: dict[str, Any], context: Context) -> Iterator[Item]:
    fields = _fields(record)
    labels = validated(fields, _Labels)
    kept_id = own_id(TRACE_BYTES, str(labels.id)) if isinstance(labels.id, str) else None
    task_id = labels.id if labels.task_id is None and not kept_id else labels.task_id
    head = Head(
        FORMAT.name,
        task_type=labels.task_type or "chat",
        task_id=None if task_id is None else str(task_id),
        trial=labels.trial,
        variant=None if labels.variant is None else str(labels.variant),
        outcome=_outcome(labels),
        own_id=any_id(TRACE_BYTES, labels.trace_id) if labels.trace_id else kept_id,
        expected_actions=labels.expected_actions,
        model=labels.model,
        instructions=labels.instructions or plain_text(labels.system),
        tools=labels.tools or labels.functions,
        more={key: fields.get(name) for name, key in _PASSED_ON.items()},
    )
    messages = read_messages(_messages(record))
    yield chat_request(head, messages, context)
    yield from warn_of_unread_commands(messages)


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    metadata = parsed(record.get("metadata"))
    fields = (metadata if isinstance(metadata, dict) else {}) | record
    short = {"task.type": "task_type", "task.id": "task_id"}
    return {short.get(key, key.removeprefix("task.")): value for key, value in fields.items()}


def _messages(record: dict[str, Any]) -> list[Any]:
    """The history, and the answer to it where the record keeps that apart."""
    history = next((record[key] for key in _LISTS if isinstance(record.get(key), list)), None)
    if not history:
        raise UnreadableError('The record has no "messages"')
    response = record["response"] if isinstance(record.get("response"), dict) else record
    if is_message(choice := first_of(response, "choices").get("message", {})):
        return [*history, choice | {key: response.get(key) for key in ("model", "usage")}]
    if is_message(first_of(response, "output")):
        return [*history, *response["output"]]
    return [*history, response] if response is not record and is_message(response) else history


def _outcome(labels: _Labels) -> Outcome | None:
    stated = labels.success if labels.outcome is None else labels.outcome
    if stated is None and (reward := parsed(labels.reward)) in (0, 1):
        stated = reward  # a reward in between is no outcome
    return None if stated is None else read_outcome(as_text(stated))


FORMAT = Format("chat", "OpenAI or Anthropic message lists", recognises, read)
