"""Reads stored traces back, with one query for any number of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ingest.attributes import GROWING_SCOPE
from ingest.otlp.compression import zstd
from ingest.otlp.convert import join_logs, plain_span, spans_from_request
from ingest.otlp.messages import LogsRequest, TracesRequest, item_lists
from ingest.spans import Span
from traces_app.database import sql
from traces_app.models import Blob

_BLOBS = f"""
    SELECT trace_id, id, holds_logs, data FROM {Blob._meta.db_table}
    WHERE trace_id = ANY(%(traces)b::bigint[])
"""


class _Blob(NamedTuple):
    holds_logs: bool
    data: bytes


@dataclass(slots=True)
class StoredTrace:
    """A trace as its sender sent it, after redaction."""

    spans: TracesRequest = field(default_factory=TracesRequest)
    logs: LogsRequest = field(default_factory=LogsRequest)


def load_requests(trace_pks: Iterable[int]) -> dict[int, StoredTrace]:
    """Every trace asked for has an entry, which is empty if nothing of it is stored."""
    return {pk: _unpacked(blobs) for pk, blobs in _load_blobs(trace_pks).items()}


def load_packed(trace_pks: Iterable[int]) -> dict[int, tuple[bytes, bytes]]:
    """As `load_requests`, with the spans and the logs each as one compressed request."""
    return {pk: _packed(blobs) for pk, blobs in _load_blobs(trace_pks).items()}


def _load_blobs(trace_pks: Iterable[int]) -> dict[int, list[_Blob]]:
    blobs: dict[int, list[_Blob]] = {pk: [] for pk in trace_pks}
    for pk, _, holds_logs, data in sorted(sql.run(_BLOBS, {"traces": list(blobs)})):
        blobs[pk].append(_Blob(holds_logs, data))
    return blobs


def _unpacked(blobs: list[_Blob]) -> StoredTrace:
    trace = StoredTrace()
    for holds_logs, data in blobs:
        (trace.logs if holds_logs else trace.spans).MergeFromString(zstd.decompress(data))
    _drop_replaced_spans(trace.spans)
    return trace


def _packed(blobs: list[_Blob]) -> tuple[bytes, bytes]:
    match blobs:  # most traces are stored just so
        case [_Blob(False, data)] if GROWING_SCOPE.encode() not in zstd.decompress(data):
            return data, b""
    trace = _unpacked(blobs)
    spans, logs = trace.spans.SerializeToString(), trace.logs.SerializeToString()
    return spans and zstd.compress(spans), logs and zstd.compress(logs)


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
    for holds_logs, data in chain.from_iterable(_load_blobs(trace_pks).values()):
        lists = () if holds_logs else item_lists(TracesRequest.FromString(zstd.decompress(data)))
        for sent in chain.from_iterable(lists):
            span = plain_span(sent, {}, "", with_content=False)
            key = span.trace_id, span.span_id
            if span.end_ns >= latest.get(key, span).end_ns:  # as in `_drop_replaced_spans`
                latest[key] = span
    return list(latest.values())


def _spans(trace: StoredTrace) -> list[Span]:
    spans = spans_from_request(trace.spans)
    if trace.logs.resource_logs:
        join_logs(spans, trace.logs)
    return spans
