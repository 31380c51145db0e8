"""OTLP itself: JSON, JSON Lines and protobuf, as exporters and the Collector write them."""

from collections.abc import Iterator
from typing import Any

from ingest.importers.building import stamped
from ingest.importers.shapes import Context, Format, Item, Problem, UnreadableError
from ingest.otlp.decode import decode_logs, decode_traces, logs_from_json, traces_from_json
from ingest.otlp.messages import LogsRequest, TracesRequest, span_fault, why_unreadable

_SPAN_KEYS = ("resourceSpans", "resource_spans")
_LOG_KEYS = ("resourceLogs", "resource_logs")
_METRIC_KEYS = ("resourceMetrics", "resource_metrics")  # a Collector may write them to one file


def recognises(record: dict[str, Any]) -> bool:
    return not record.keys().isdisjoint((*_SPAN_KEYS, *_LOG_KEYS, *_METRIC_KEYS))


def read(record: dict[str, Any], context: Context) -> Iterator[Item]:
    if not recognises(record):
        raise UnreadableError('The record has no "resourceSpans"')
    if not record.keys().isdisjoint(_SPAN_KEYS):
        yield from sound_spans(stamped(traces_from_json(record), context, FORMAT.name))
    if not record.keys().isdisjoint(_LOG_KEYS):
        yield from _sound_logs(logs_from_json(record))


def read_protobuf(message: bytes, context: Context) -> Iterator[Item]:
    """Nothing in a message says whether it holds spans or log records, but ids and times do."""
    traces = decode_traces(message)
    scopes = (scope for resource in traces.resource_spans for scope in resource.scope_spans)
    if all(span_fault(span) for scope in scopes for span in scope.spans):
        logs = decode_logs(message)
        if any(record.time_unix_nano or record.observed_time_unix_nano for record in _all(logs)):
            yield from _sound_logs(logs)
            return
    yield from sound_spans(stamped(traces, context, FORMAT.name))


def sound_spans(request: TracesRequest) -> Iterator[Item]:
    """The request without the spans that cannot be stored, and a problem for each of those."""
    for scope in (scope for resource in request.resource_spans for scope in resource.scope_spans):
        faults = [(index, span_fault(span)) for index, span in enumerate(scope.spans)]
        yield from (Problem(f"A span is left out: {fault}") for _, fault in faults if fault)
        for index in (index for index, fault in reversed(faults) if fault):
            del scope.spans[index]
    yield request


def _sound_logs(request: LogsRequest) -> Iterator[Item]:
    for scope in (scope for resource in request.resource_logs for scope in resource.scope_logs):
        for index in reversed(range(len(scope.log_records))):
            if fault := why_unreadable(scope.log_records[index]):
                yield Problem(f"A log record is left out: {fault}")
                del scope.log_records[index]
    yield request


def _all(logs: LogsRequest) -> Iterator[Any]:
    for resource in logs.resource_logs:
        for scope in resource.scope_logs:
            yield from scope.log_records


FORMAT = Format(
    "otlp",
    "OTLP JSON, JSON Lines or protobuf",
    recognises,
    read,
    long_lists=dict.fromkeys((*_SPAN_KEYS, *_LOG_KEYS), ()),
)
