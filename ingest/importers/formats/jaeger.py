"""Jaeger's JSON, from its API or its Download button."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from ingest.importers.building import SpanDraft, recorded_spans
from ingest.importers.formats import otlp
from ingest.importers.ids import SPAN_BYTES, TRACE_BYTES, numeric_id
from ingest.importers.shapes import Context, Format, Item, as_text, first_of, parsed, validated

_IDS = {"trace_id": "traceID", "span_id": "spanID", "process_id": "processID"}


class _Tag(msgspec.Struct):
    key: str
    value: Any = None
    type: str = "string"


class _Process(msgspec.Struct, rename="camel"):
    service_name: str | None = None
    tags: list[_Tag] | None = None


class _Reference(msgspec.Struct, rename=_IDS | {"kind": "refType"}):
    trace_id: str
    span_id: str
    kind: str = "CHILD_OF"


class _Log(msgspec.Struct):
    timestamp: int = 0
    fields: list[_Tag] | None = None


class _Span(msgspec.Struct, rename=_IDS | {"name": "operationName", "start": "startTime"}):
    trace_id: str
    span_id: str
    name: str = ""
    start: int = 0  # in microseconds, like the duration
    duration: int = 0
    references: list[_Reference] | None = None
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None
    process_id: str | None = None
    process: _Process | None = None


class _Trace(msgspec.Struct):
    spans: list[Any]
    processes: dict[str, _Process] | None = None


def recognises(record: dict[str, Any]) -> bool:
    is_classic = {"traceID", "spans"} <= (first_of(record, "data") or record).keys()
    return is_classic or _is_version_3(record)


def _is_version_3(record: dict[str, Any]) -> bool:
    """Version 3 of the API answers with OTLP under `result`."""
    return isinstance(record.get("result"), dict) and otlp.recognises(record["result"])


def read(record: dict[str, Any], context: Context) -> Iterator[Item]:
    if _is_version_3(record):
        yield from otlp.read_traces(record["result"], context, FORMAT.name)
        return
    for trace in validated(record.get("data", [record]), list[_Trace]):
        to_draft = partial(_draft, processes=trace.processes or {})
        yield from recorded_spans(trace.spans, to_draft, context, FORMAT.name)


def _draft(value: Any, processes: dict[str, _Process]) -> SpanDraft:
    span = validated(value, _Span)
    trace_id = numeric_id(TRACE_BYTES, span.trace_id)
    parent_id, links = _parent_and_links(span, trace_id)
    process = span.process or processes.get(span.process_id or "") or _Process()
    tags = _values(span.tags)
    status = as_text(tags.pop("otel.status_code", ""))
    failed = tags.get("error") in (True, "true")
    return SpanDraft(
        trace_id,
        numeric_id(SPAN_BYTES, span.span_id),
        parent_id,
        span.name,
        tags,
        span.start * 1000,
        (span.start + span.duration) * 1000,
        kind=as_text(tags.pop("span.kind", "")),
        status="error" if failed else status,
        status_message=as_text(tags.pop("otel.status_description", "")),
        events=[_event(log) for log in span.logs or []],
        links=links,
        resource={"service.name": process.service_name} | _values(process.tags),
        scope=as_text(tags.pop("otel.scope.name", None) or tags.pop("otel.library.name", "")),
    )


def _parent_and_links(
    span: _Span, trace_id: bytes
) -> tuple[bytes | None, list[tuple[bytes, bytes]]]:
    parent_id, links = None, []
    for reference in span.references or []:
        if not reference.span_id.strip("0"):
            continue
        ids = numeric_id(TRACE_BYTES, reference.trace_id), numeric_id(SPAN_BYTES, reference.span_id)
        if parent_id is None and reference.kind == "CHILD_OF" and ids[0] == trace_id:
            parent_id = ids[1]
        else:
            links.append(ids)
    return parent_id, links


def _event(log: _Log) -> tuple[str, int, dict[str, Any]]:
    fields = _values(log.fields)
    name = fields.pop("event", None) or fields.pop("message", "")
    return as_text(name), log.timestamp * 1000, fields


def _values(tags: list[_Tag] | None) -> dict[str, Any]:
    """Numbers too large for JavaScript come as text, beside their type."""
    typed = ("int64", "float64", "bool")
    return {tag.key: parsed(tag.value) if tag.type in typed else tag.value for tag in tags or []}


FORMAT = Format("jaeger", "Jaeger JSON", recognises, read, long_lists={"data": ()})
