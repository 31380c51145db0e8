"""Builds OTLP protobuf from plain values, for formats that are not OTLP already."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from ingest import attributes
from ingest.importers.shapes import Context, Item, Problem, UnreadableError, as_text
from ingest.otlp.messages import (
    INT64,
    LogsRequest,
    TracesRequest,
    encodable,
    item_lists,
    span_fault,
    why_unreadable,
)
from ingest.spans import Attributes

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_KINDS = {name.rpartition("_")[2].lower(): kind for name, kind in Span.SpanKind.items()}
_STATUS_CODES = {"ok": Status.STATUS_CODE_OK, "error": Status.STATUS_CODE_ERROR}
_AGENT_ATTRIBUTE = re.compile(
    r"(gen_ai|llm|ai|task|openinference|traceloop|langfuse|langsmith|mlflow|gcp\.vertex)\."
)


@dataclass(slots=True)
class SpanDraft:
    """A span's fields as plain values, before they are written to protobuf."""

    trace_id: bytes
    span_id: bytes
    parent_id: bytes | None
    name: str
    attributes: Attributes
    start_ns: int = 0
    end_ns: int = 0
    kind: str | None = None  # any spelling that ends in the kind's name, such as "SpanKind.CLIENT"
    status: str | None = None  # likewise
    status_message: str | None = None
    events: list[tuple[str, int, Attributes]] = field(default_factory=list)
    links: list[tuple[bytes, bytes]] = field(default_factory=list)
    resource: Attributes = field(default_factory=dict)
    scope: str = ""


def request_of(drafts: Iterable[SpanDraft]) -> TracesRequest:
    request = TracesRequest()
    shared = spans = None
    for draft in drafts:
        if spans is None or shared != (draft.resource, draft.scope):
            shared = (draft.resource, draft.scope)
            resource_spans = request.resource_spans.add()
            _add_all(resource_spans.resource.attributes, draft.resource)
            spans = resource_spans.scope_spans.add(scope={"name": encodable(draft.scope)}).spans
        _fill_span(spans.add(), draft)
    return request


def trace_id_of(request: TracesRequest) -> str:
    return request.resource_spans[0].scope_spans[0].spans[0].trace_id.hex()


def _fill_span(span: Span, draft: SpanDraft) -> None:
    span.trace_id, span.span_id, span.name = draft.trace_id, draft.span_id, encodable(draft.name)
    span.parent_span_id = draft.parent_id or b""
    span.start_time_unix_nano = draft.start_ns
    span.end_time_unix_nano = draft.end_ns
    span.kind = _KINDS.get(_last_word(draft.kind), Span.SPAN_KIND_UNSPECIFIED)
    if code := _STATUS_CODES.get(_last_word(draft.status)):
        span.status.code, span.status.message = code, encodable(draft.status_message or "")
    _add_all(span.attributes, draft.attributes)
    for name, time_ns, values in draft.events:
        _add_all(span.events.add(name=encodable(name), time_unix_nano=time_ns).attributes, values)
    for trace_id, span_id in draft.links:
        span.links.add(trace_id=trace_id, span_id=span_id)


def _last_word(text: str | None) -> str:
    return re.split("[._]", text or "")[-1].lower()


def _checked(time_ns: int) -> int:
    if not 0 <= time_ns < 2**63:
        raise UnreadableError("A time lies before 1970, or centuries from now")
    return time_ns


def _add_all(pairs: Any, values: Attributes) -> None:
    for key, value in values.items():
        if value is not None:
            _set(pairs.add(key=encodable(key)).value, value)


def _set(target: AnyValue, value: Any) -> None:
    """As an SDK would send it: a list of scalars is an array, and other structure is JSON text."""
    if isinstance(value, str):
        target.string_value = encodable(value)
    elif isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, int) and value in INT64:
        target.int_value = value
    elif isinstance(value, float):
        target.double_value = value
    elif isinstance(value, list) and value and all(isinstance(v, str | int | float) for v in value):
        for each in value:
            _set(target.array_value.values.add(), each)
    else:
        target.string_value = encodable(as_text(value))


def nanoseconds(time: str | float | None) -> int:
    """From ISO 8601, taken as UTC if it names no zone, or a count since 1970. None gives 0."""
    if not time:
        return 0
    if isinstance(time, str) and not re.fullmatch(r"[0-9]{9,20}(\.[0-9]+)?", time):
        try:
            when = datetime.fromisoformat(time.strip().removesuffix(" UTC"))
        except ValueError:
            raise UnreadableError(f"{time[:40]!r} is not a time in ISO 8601") from None
        since_1970 = when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH
        return _checked(since_1970 // timedelta(microseconds=1) * 1000)
    count = (float if "." in time else int)(time) if isinstance(time, str) else time
    if not 0 <= count < 2**64:
        raise UnreadableError(f"{time} is not a time")
    # Any date from 1973 on falls in a different range for each unit.
    unit = next((10**p for p, top in ((9, 1e11), (6, 1e14), (3, 1e17)) if count < top), 1)
    return _checked(round(count * unit))


def moment(text: str) -> datetime:
    return _EPOCH + timedelta(microseconds=nanoseconds(text) // 1000)


def source_of(context: Context, format_name: str) -> str:
    source = {"file": context.file or None, "format": format_name}
    return as_text(source | ({"path": context.path} if context.path != context.file else {}))


def recorded_spans(
    values: Iterable[Any], to_draft: Callable[[Any], SpanDraft], context: Context, format_name: str
) -> Iterator[Item]:
    """The request for spans that some other tool saved. A bad span is skipped and reported."""
    drafts = []
    for value in values:
        try:
            draft = to_draft(value)
            for time_ns in (draft.start_ns, draft.end_ns, *(event[1] for event in draft.events)):
                _checked(time_ns)
            drafts.append(draft)
        except UnreadableError as error:
            yield Problem(f"A span is left out: {error}")
    if drafts:
        yield with_source_and_labels(request_of(drafts), context, format_name)


def with_source_and_labels(
    request: TracesRequest, context: Context, format_name: str
) -> TracesRequest:
    """Adds the file's name to recorded spans, and the task type and variant from the options."""
    asked = {"task.type": context.options.task_type, "task.variant": context.options.variant}
    labels = {key: value for key, value in asked.items() if value}
    source = {attributes.SOURCE: source_of(context, format_name)}
    for resource_spans in request.resource_spans:
        _replace(resource_spans.resource.attributes, source)
        if not labels:
            continue
        for span in (span for scope in resource_spans.scope_spans for span in scope.spans):
            # On any other span, a label would make a run of a trace that has no agent in it.
            if any(_AGENT_ATTRIBUTE.match(pair.key) for pair in span.attributes):
                _replace(span.attributes, labels)
    return request


def _replace(pairs: Any, values: Attributes) -> None:
    for index in reversed(range(len(pairs))):
        if pairs[index].key in values:
            del pairs[index]
    _add_all(pairs, values)


def without_faults(request: TracesRequest | LogsRequest) -> Iterator[Item]:
    """A problem for each item that cannot be stored, and then the request without them."""
    holds_spans = isinstance(request, TracesRequest)
    noun, fault_of = ("span", span_fault) if holds_spans else ("log record", why_unreadable)
    for items in item_lists(request):
        faults = {index: fault for index, item in enumerate(items) if (fault := fault_of(item))}
        yield from (Problem(f"A {noun} is left out: {fault}") for fault in faults.values())
        for index in reversed(faults):
            del items[index]
    yield request
