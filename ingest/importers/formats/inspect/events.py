"""Reads the steps of an Inspect sample.

Its events have every model call and tool call, with times and tokens, a sub-agent's too. Its
messages supply the user's turns, and everything else where the log has no events.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ingest.dialects.messages.formats import read_message
from ingest.dialects.messages.parts import result_content
from ingest.dialects.messages.shapes import Call, Result, Speaker, joined
from ingest.dialects.usage import read_usage
from ingest.dialects.values import as_amount, as_list, as_map, as_name, as_text
from ingest.importers.building import nanoseconds
from ingest.importers.messages import SourceMessage, Subagent, tool_result, usage_of
from ingest.importers.shapes import first_of, validated

Event = dict[str, Any]
_ATTACHMENT = "attachment://"
_SCORING = ("scorer", "scorers")
_USAGE = (
    *("input_tokens", "output_tokens", "input_tokens_cache_read", "input_tokens_cache_write"),
    "total_cost",
)


def read_sample(
    messages: list[dict[str, Any]], events: list[Event], attachments: dict[str, Any]
) -> tuple[list[SourceMessage], list[Any]]:
    """The messages of the run, and the tools that were on offer."""
    messages, events = _resolved([messages, list(_without_inputs(events))], attachments)
    listed = [_message(index, raw) for index, raw in enumerate(messages)]
    own = _nested(events)
    calls = [event for event in own if event.get("event") == "model"]
    recorded = list(_steps(own))
    asked = {call.id for each in recorded for call in each.said.calls}
    answered = {result.id for each in recorded for result in each.said.results}
    if not calls or not recorded or answered - asked:  # the log lacks some model events
        return listed, []
    return list(_merged(listed, recorded)), as_list(calls[-1].get("tools"))


def _without_inputs(events: list[Event]) -> Iterator[Event]:
    """Those before the scoring, whose model calls are not the agent's."""
    for event in events:
        if event.get("event") in ("span_begin", "step") and event.get("type") in _SCORING:
            return
        if event.get("event") in ("span_begin", "model", "tool"):
            yield {key: value for key, value in event.items() if key not in ("input", "call")}


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """A long text is stored once, and referred to by its hash."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, dict):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    return [_resolved(each, attachments) for each in value] if isinstance(value, list) else value


def _nested(events: list[Event]) -> list[Event]:
    """Moves what happened inside a tool's span into that tool event's own `events`."""
    own: list[Event] = []
    tool_around: dict[str | None, Event | None] = {}  # by span id
    waiting: dict[str | None, list[str | None]] = defaultdict(list)  # tool spans, by their name
    for event in events:
        if event["event"] == "span_begin":
            span_id, name = as_name(event.get("id")), as_name(event.get("name"))
            tool = tool_around[span_id] = tool_around.get(as_name(event.get("parent_id")))
            if event.get("type") == "tool":
                waiting[name].append(span_id)
            elif tool and event.get("type") == "agent":
                tool["agent"] = tool.get("agent") or name
            continue
        tool = tool_around.get(as_name(event.get("span_id")))
        (tool["events"] if tool else own).append(event)
        if event["event"] == "tool":
            event["events"] = validated(event.get("events") or [], list[Event])
            if spans := waiting[as_name(event.get("function"))]:
                tool_around[spans.pop(0)] = event
    return own


def _steps(events: list[Event]) -> Iterator[SourceMessage]:
    for event in events:
        output = as_map(event.get("output"))
        if event.get("event") == "tool":
            call = Call(as_name(event.get("id")), as_name(event.get("function")), None)
            placed = _result(0, call, event.get("result"), event.get("error"))
            if inner := list(_steps(validated(event.get("events") or [], list[Event]))):
                placed.subagents.append(Subagent(as_name(event.get("agent")), inner))
        elif event.get("event") == "model" and (choice := first_of(output, "choices")):
            placed = _message(0, as_map(choice.get("message")) | {"role": "assistant"})
            counts = as_map(output.get("usage"))
            usage = read_usage(*map(counts.get, _USAGE), total=counts.get("total_tokens"))
            placed.usage, placed.model = usage_of(usage), as_name(output.get("model"))
            placed.said.finish = as_name(choice.get("stop_reason"))
        else:
            continue
        placed.start_ns = nanoseconds(as_name(event.get("timestamp")))
        placed.end_ns = nanoseconds(as_name(event.get("completed")))
        if placed.start_ns and not placed.end_ns and (seconds := as_amount(output.get("time"))):
            placed.end_ns = nanoseconds(placed.start_ns / 1e9 + min(seconds, 86_400))
        yield placed


def _message(index: int, raw: dict[str, Any]) -> SourceMessage:
    if raw.get("role") == "tool":
        call = Call(as_name(raw.get("tool_call_id")), as_name(raw.get("function")), None)
        return _result(index, call, raw.get("content"), raw.get("error"))
    said = read_message(raw, Speaker.USER)
    blocks = raw["content"] if isinstance(raw.get("content"), list) else []
    for block in map(as_map, blocks):
        if block.get("type") == "reasoning" and not block.get("redacted"):
            said.reasoning = as_text(block.get("reasoning")) or said.reasoning
        elif block.get("type") == "tool_use":  # a tool that the provider ran
            call = Call(
                as_name(block.get("id")), as_name(block.get("name")), block.get("arguments")
            )
            said.calls += [call] if all(each.id != call.id for each in said.calls) else []
            text = as_text(block.get("error") or block.get("result"))
            said.results.append(Result(call.id, call.name, text, bool(block.get("error"))))
    return SourceMessage(index, said, as_name(raw.get("model")))


def _result(index: int, call: Call, content: Any, error: Any) -> SourceMessage:
    text, images = result_content(content)
    message = as_text(as_map(error).get("message") or error)
    placed = tool_result(index, call, joined(message, text) if text != message else text)
    placed.said.results[0].images, placed.said.results[0].failed = images, bool(error)
    placed.error = message
    return placed


def _merged(listed: list[SourceMessage], recorded: list[SourceMessage]) -> Iterator[SourceMessage]:
    """The recorded steps, with the listed messages that no event holds put in between."""
    answered = {result.id for each in recorded for result in each.said.results}
    asked = {call.id for each in recorded for call in each.said.calls}

    def is_missing(message: SourceMessage) -> bool:
        if message.said.speaker is Speaker.TOOL:
            return message.said.results[0].id in asked - answered
        return message.said.speaker is not Speaker.ASSISTANT

    replies = (each.index for each in listed if each.said.speaker is Speaker.ASSISTANT)
    done = next(replies, len(listed))
    yield from filter(is_missing, listed[:done])
    for step in recorded:
        twin = next((each for each in listed[done:] if _is_same_reply(each, step)), None)
        if twin:
            yield from filter(is_missing, listed[done : twin.index])
            done = twin.index + 1
        step.index = max(done - 1, 0)
        yield step
    yield from filter(is_missing, listed[done:])


def _is_same_reply(one: SourceMessage, other: SourceMessage) -> bool:
    ids = [[call.id for call in each.said.calls] for each in (one, other)]
    are_replies = one.said.speaker is other.said.speaker is Speaker.ASSISTANT
    return are_replies and ids[0] == ids[1] and bool(ids[0] or one.said.text == other.said.text)
