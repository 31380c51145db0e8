"""Langfuse traces, from a download, the API, or an export of tables or blobs, with scores."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from ingest.dialects.values import under, unquoted
from ingest.importers.building import SpanDraft, nanoseconds, recorded_spans
from ingest.importers.formats.langfuse.scores import read_score, scores_in_columns
from ingest.importers.ids import SPAN_BYTES, TRACE_BYTES, any_id
from ingest.importers.shapes import (
    Context,
    Format,
    Item,
    Problem,
    Row,
    UnreadableError,
    as_text,
    first_of,
    parsed,
    validated,
)

_SENT = ("attributes", "resourceAttributes", "scope")  # in the metadata


class _Trace(msgspec.Struct, rename="camel"):
    id: str | None = None
    name: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    environment: str | None = None
    release: str | None = None
    version: str | None = None
    tags: list[str] | None = None
    metadata: Any = None
    input: Any = None
    output: Any = None
    observations: list[Any] | None = None
    scores: list[Any] | None = None


class _Observation(msgspec.Struct, rename="camel"):
    id: str
    trace_id: str | None = None
    parent_observation_id: str | None = None
    type: str = "SPAN"
    name: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None
    level: str | None = None
    status_message: str | None = None
    model: str | None = None
    provided_model_name: str | None = None
    usage_details: Any = None
    usage: Any = None
    cost_details: Any = None
    session_id: str | None = None
    user_id: str | None = None
    environment: str | None = None
    trace_name: str | None = None
    tags: Any = None
    release: str | None = None
    version: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    item = _in_camel_case(first_of(record, "data") or record)
    if isinstance(item.get("observations"), list):
        return not item.keys().isdisjoint(("trace", "scores", "projectId")) or _is_observation(
            first_of(item, "observations")
        )
    return _is_observation(item) or _is_score(item)


def _in_camel_case(item: dict[str, Any]) -> dict[str, Any]:
    """Exports to blob storage name the same fields in snake case."""
    is_observation = "parent_observation_id" in item or {"project_id", "level"} <= item.keys()
    if not (is_observation or {"trace_id", "data_type"} <= item.keys()):
        return item
    return {re.sub("_(.)", lambda m: m[1].upper(), key): value for key, value in item.items()}


def _is_observation(item: dict[str, Any]) -> bool:
    return {"id", "traceId", "startTime"} <= item.keys()


def _is_score(item: dict[str, Any]) -> bool:
    return {"traceId", "name", "value"} <= item.keys() and "startTime" not in item


def read(record: dict[str, Any], context: Context) -> Iterator[Item]:
    for item in validated(record.get("data", [record]), list[dict[str, Any]]):
        item = _in_camel_case(item)
        if isinstance(record, Row):
            item = {key: None if cell in ("", "\\N") else cell for key, cell in item.items()}
        if _is_observation(item):
            scores = list(scores_in_columns(item))
            yield from _read_trace(_Trace(observations=[item], scores=scores), context)
        elif _is_score(item):
            yield from _read_trace(_Trace(observations=[], scores=[item]), context)
        else:
            about = item["trace"] if isinstance(item.get("trace"), dict) else {}
            yield from _read_trace(validated(about | item, _Trace), context)


def _read_trace(trace: _Trace, context: Context) -> Iterator[Item]:
    if trace.observations is None:
        raise UnreadableError('The trace has no "observations"')
    if any(isinstance(each, str) for each in trace.observations):
        raise UnreadableError("The trace lists only its observations' ids; fetch it by its own id")
    yield from recorded_spans(
        trace.observations,
        lambda value: _draft(validated(value, _Observation), trace),
        context,
        FORMAT.name,
    )
    for value in trace.scores or []:
        try:
            yield from read_score(value, trace.id)
        except UnreadableError as error:
            yield Problem(f"A score is left out: {error}")


def _draft(observation: _Observation, trace: _Trace) -> SpanDraft:
    trace_id = observation.trace_id or trace.id
    if not trace_id:
        raise UnreadableError('it has no "traceId"')
    metadata = _nested(_object(observation.metadata))
    parent = observation.parent_observation_id
    own = _own_attributes(observation, metadata) | _trace_attributes(observation, trace)
    start_ns = nanoseconds(observation.start_time)
    return SpanDraft(
        any_id(TRACE_BYTES, trace_id),
        any_id(SPAN_BYTES, observation.id),
        any_id(SPAN_BYTES, parent) if parent and parent != f"t-{trace_id}" else None,
        observation.name or observation.type.lower(),
        own | _sent_attributes(observation, _object(metadata.get("attributes"))),
        start_ns,
        nanoseconds(observation.end_time) or (start_ns if observation.type == "EVENT" else 0),
        status="error" if (observation.level or "").upper() == "ERROR" else None,
        status_message=observation.status_message,
        resource=_object(metadata.get("resourceAttributes")),
        scope=as_text(_object(metadata.get("scope")).get("name") or ""),
    )


def _own_attributes(observation: _Observation, metadata: dict[str, Any]) -> dict[str, Any]:
    """The observation as Langfuse's own SDK would have sent it."""
    usage = _object(observation.usage_details) or _object(observation.usage)
    values = {
        "type": observation.type.lower(),
        "input": _text(observation.input),
        "output": _text(observation.output),
        "level": observation.level,
        "status_message": observation.status_message,
        "model.name": observation.model or observation.provided_model_name,
        "usage_details": usage if usage.get("total", True) and usage else None,
        "cost_details": _object(observation.cost_details) or None,
    }
    values |= {f"metadata.{key}": value for key, value in _users_own(metadata).items()}
    return {f"langfuse.observation.{name}": value for name, value in values.items()}


def _trace_attributes(observation: _Observation, trace: _Trace) -> dict[str, Any]:
    environment = observation.environment or trace.environment
    values = {
        "session.id": observation.session_id or trace.session_id,
        "user.id": observation.user_id or trace.user_id,
        "langfuse.environment": None if environment == "default" else environment,
    }
    if observation.parent_observation_id:
        return values
    metadata = _users_own(_object(trace.metadata))
    return {
        **values,
        **{f"langfuse.trace.metadata.{key}": value for key, value in metadata.items()},
        "langfuse.trace.name": observation.trace_name or trace.name,
        "langfuse.trace.tags": trace.tags or parsed(observation.tags) or None,
        "langfuse.trace.input": _text(trace.input),
        "langfuse.trace.output": _text(trace.output),
        "langfuse.release": trace.release or observation.release,
        "langfuse.version": trace.version or observation.version,
    }


def _sent_attributes(observation: _Observation, sent: dict[str, Any]) -> dict[str, Any]:
    """The original OpenTelemetry attributes, with the input and output that Langfuse took out."""
    if "openinference.span.kind" in sent:
        keys = ("input.value", "output.value")
    elif sent.get("gen_ai.operation.name") == "execute_tool":
        keys = ("gen_ai.tool.call.arguments", "gen_ai.tool.call.result")
    elif "gen_ai.operation.name" in sent and _has_parts(observation.input, observation.output):
        keys = ("gen_ai.input.messages", "gen_ai.output.messages")
    else:
        return sent
    return {keys[0]: _text(observation.input), keys[1]: _text(observation.output)} | sent


def _has_parts(*contents: Any) -> bool:
    return any("parts" in first_of({"messages": parsed(each)}, "messages") for each in contents)


def _nested(metadata: dict[str, Any]) -> dict[str, Any]:
    """Langfuse 4 flattens what OpenTelemetry sent, to keys such as `attributes.task.id`."""
    sent = {key: _object(metadata.get(key)) | under(metadata, f"{key}.") for key in _SENT}
    return _users_own(metadata) | sent


def _users_own(metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key.partition(".")[0] not in _SENT}


def _object(value: Any) -> dict[str, Any]:
    """Downloads hold objects as JSON text, some of them twice over."""
    value = parsed(parsed(value))
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str | None:
    value = unquoted(value)
    return None if value is None else as_text(value)


FORMAT = Format("langfuse", "Langfuse traces and scores", recognises, read, long_lists={"data": ()})
