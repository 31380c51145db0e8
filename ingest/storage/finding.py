"""Finds the traces that hold an attribute, by reading every stored span and log record."""

from collections.abc import Collection, Iterator

from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from ingest.otlp.compression import zstd
from ingest.otlp.convert import plain_value
from ingest.otlp.messages import LogsRequest, TracesRequest
from ingest.steps.filter_attributes import attribute_text
from traces_app.models import Blob, Project


def traces_with_attribute(project: Project, key: str, values: Collection[str]) -> set[int]:
    """On any resource, span, event or log record, with one of these values or a list of them."""
    found = set()
    blobs = Blob.objects.filter(trace__project=project).values_list(
        "trace__pk", "holds_logs", "data"
    )
    for trace_pk, holds_logs, data in blobs.iterator(200):
        if trace_pk in found or key.encode() not in (encoded := zstd.decompress(data)):
            continue
        pairs = _pairs_of_logs(encoded) if holds_logs else _pairs_of_spans(encoded)
        if any(text in values for pair in pairs if pair.key == key for text in _texts(pair)):
            found.add(trace_pk)
    return found


def _pairs_of_spans(encoded: bytes) -> Iterator[KeyValue]:
    for group in TracesRequest.FromString(encoded).resource_spans:
        yield from group.resource.attributes
        for span in (span for scope in group.scope_spans for span in scope.spans):
            yield from span.attributes
            for event in span.events:
                yield from event.attributes


def _pairs_of_logs(encoded: bytes) -> Iterator[KeyValue]:
    for group in LogsRequest.FromString(encoded).resource_logs:
        yield from group.resource.attributes
        for record in (record for scope in group.scope_logs for record in scope.log_records):
            yield from record.attributes


def _texts(pair: KeyValue) -> Iterator[str | None]:
    value = plain_value(pair.value)
    return map(attribute_text, value if isinstance(value, list) else [value])
