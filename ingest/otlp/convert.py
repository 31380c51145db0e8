"""Turns OTLP messages into the plain spans that analysis reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, ScopeLogs
from opentelemetry.proto.trace.v1 import trace_pb2

from ingest.otlp.messages import (
    LogsRequest,
    TracesRequest,
    event_name,
    has_remote_parent,
    is_root,
    span_fault,
)
from ingest.spans import EVALUATION_EVENT, Attributes, Event, Span

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR
_RESPONSE_ID = "gen_ai.response.id"


def spans_from_request(request: TracesRequest) -> list[Span]:
    """The spans with valid ids, in the order sent. Those of one resource share its dict."""
    spans = []
    for resource_spans in request.resource_spans:
        resource = plain_attributes(resource_spans.resource.attributes)
        for scope_spans in resource_spans.scope_spans:
            scope = scope_spans.scope.name
            spans += [
                plain_span(span, resource, scope)
                for span in scope_spans.spans
                if not span_fault(span)
            ]
    return spans


def join_logs(spans: list[Span], logs: LogsRequest) -> None:
    """Adds each log record to the events of its span, in order of time.

    An evaluation that names none of the spans goes by the response it judges, else to the root.
    """
    by_id = {(span.trace_id, span.span_id): span for span in spans}
    fallbacks = None
    for record in sorted(_distinct_records(logs), key=_time):
        event = plain_record(record)
        trace_id = record.trace_id.hex()
        span = by_id.get((trace_id, record.span_id.hex()))
        if span is None and event.name == EVALUATION_EVENT:
            fallbacks = fallbacks or _evaluation_targets(spans)
            response_id = str(event.attributes.get(_RESPONSE_ID))
            span = fallbacks.get(response_id) or fallbacks.get(trace_id)
        if span is not None:
            span.events.append(event)


def plain_attributes(pairs: Iterable[KeyValue]) -> Attributes:
    # Most values are strings, and reading one is much cheaper than asking which kind is set.
    return {pair.key: (value := pair.value).string_value or plain_value(value) for pair in pairs}


def plain_value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [inner.string_value or plain_value(inner) for inner in value.array_value.values]
    if kind == "kvlist_value":
        return plain_attributes(value.kvlist_value.values)
    if kind is None or kind == "string_value_strindex":  # the latter has meaning only in profiles
        return None
    return getattr(value, kind)


def plain_span(
    span: trace_pb2.Span, resource: Attributes, scope: str, *, with_content: bool = True
) -> Span:
    """Its content is its attributes and events, which take most of the time and memory."""
    status, events = span.status, with_content and span.events
    return Span(
        trace_id=span.trace_id.hex(),
        span_id=span.span_id.hex(),
        parent_id=None if is_root(span) else span.parent_span_id.hex(),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        attributes=plain_attributes(span.attributes) if with_content else {},
        resource=resource,
        scope=scope,
        failed=status.code == _ERROR,
        status_message=status.message,
        events=[_event(event) for event in events] if events else [],
        dropped_attributes=span.dropped_attributes_count,
        has_remote_parent=has_remote_parent(span),
    )


def plain_record(record: LogRecord) -> Event:
    attributes = plain_attributes(record.attributes)
    return Event(event_name(record), _time(record), attributes, plain_value(record.body))


def _event(event: trace_pb2.Span.Event) -> Event:
    return Event(event.name, event.time_unix_nano, plain_attributes(event.attributes))


def _time(record: LogRecord) -> int:
    return record.time_unix_nano or record.observed_time_unix_nano


def _distinct_records(logs: LogsRequest) -> Iterator[LogRecord]:
    """Each record once, in an order that does not depend on which batch arrived first.

    Coarse clocks give several messages one time, so the order within a batch is kept, and so
    is a message that the batch itself repeats.
    """
    batches = [batch for group in logs.resource_logs for batch in group.scope_logs]
    seen = set()
    for batch in sorted((batch for batch in batches if batch.log_records), key=_batch_order):
        repeats = Counter[bytes]()
        for record in batch.log_records:
            encoded = record.SerializeToString()
            repeats[encoded] += 1
            if (identity := (encoded, repeats[encoded])) not in seen:
                seen.add(identity)
                yield record


def _batch_order(batch: ScopeLogs) -> tuple[int, int, bytes]:
    times = [_time(record) for record in batch.log_records]
    return min(times), max(times), batch.SerializeToString()


def _evaluation_targets(spans: list[Span]) -> dict[str, Span]:
    """Each model response's span by its response id, and each trace's top span by its trace id."""
    span_ids = {span.span_id for span in spans}
    targets: dict[str, Span] = {}
    for span in sorted(
        spans,
        key=lambda span: (
            span.parent_id in span_ids,
            bool(span.parent_id),
            span.start_ns,
            span.span_id,
        ),
    ):
        targets.setdefault(span.trace_id, span)
        if isinstance(response_id := span.attributes.get(_RESPONSE_ID), str):
            targets[response_id] = span  # an agent span may repeat the id: the later span wins
    return targets
