"""Reads stored traces back, with one query for any number of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ingest.attributes import GROWING_SCOPE
from ingest.otlp.compression import zstd
from ingest.otlp.convert import join_logs, span_outline, spans_from_request
from ingest.otlp.messages import LogsRequest, TracesRequest, item_lists
from ingest.spans import Span
from traces_app.database import sql
from traces_app.models import Blob

_BLOBS = f"""
    SELECT trace_id, id, holds_logs, data FROM {Blob._meta.db_table}
    WHERE trace_id = ANY(%(traces)b::bigint[])
"""


@dataclass(slots=True)
class StoredTrace:
    """A trace as its sender sent it, after redaction."""

    spans: TracesRequest = field(default_factory=TracesRequest)
    logs: LogsRequest = field(default_factory=LogsRequest)


def load_requests(trace_pks: Iterable[int]) -> dict[int, StoredTrace]:
    """Every trace asked for has an entry, which is empty if nothing of it is stored."""
    traces = {pk: StoredTrace() for pk in trace_pks}
    for pk, _, holds_logs, data in sorted(sql.run(_BLOBS, {"traces": list(traces)})):
        request = traces[pk].logs if holds_logs else traces[pk].spans
        request.MergeFromString(zstd.decompress(data))
    for trace in traces.values():
        _drop_replaced_spans(trace.spans)
    return traces


def _drop_replaced_spans(request: TracesRequest) -> None:
    """Of a growing session's span, the version that ends last counts, or else the last stored."""
    scopes = (scope for resource in request.resource_spans for scope in resource.scope_spans)
    growing = [scope.spans for scope in scopes if scope.scope.name == GROWING_SCOPE]
    versions = sorted(
        (span.end_time_unix_nano, number, index, span.span_id)
        for number, spans in enumerate(growing)
        for index, span in enumerate(spans)
    )
    latest = {span_id: (number, index) for _, number, index, span_id in versions}
    for number, spans in enumerate(growing):
        for index in reversed(range(len(spans))):
            if latest[spans[index].span_id] != (number, index):
                del spans[index]


def load_spans(trace_pks: Iterable[int]) -> dict[int, list[Span]]:
    """The spans of each trace in order of arrival, with its log records joined to them."""
    stored = load_requests(trace_pks)
    return {pk: _spans(stored.pop(pk)) for pk in list(stored)}


def load_outlines(trace_pks: Iterable[int]) -> list[Span]:
    """The traces' spans without their content. Only one blob is unpacked at a time."""
    latest: dict[tuple[str, str], Span] = {}
    for _, _, holds_logs, data in sorted(sql.run(_BLOBS, {"traces": list(trace_pks)})):
        lists = () if holds_logs else item_lists(TracesRequest.FromString(zstd.decompress(data)))
        for span in (span_outline(span) for spans in lists for span in spans):
            key = span.trace_id, span.span_id
            if span.end_ns >= latest.get(key, span).end_ns:  # as in `_drop_replaced_spans`
                latest[key] = span
    return list(latest.values())


def _spans(trace: StoredTrace) -> list[Span]:
    spans = spans_from_request(trace.spans)
    if trace.logs.resource_logs:
        join_logs(spans, trace.logs)
    return spans
