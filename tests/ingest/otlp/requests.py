"""Small OTLP requests for tests, from plain Python values."""

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from ingest.otlp.messages import LogsRequest, TracesRequest

_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


def fill(target: AnyValue, value):
    if isinstance(value, dict):
        target.kvlist_value.SetInParent()
        for key, inner in value.items():
            fill(target.kvlist_value.values.add(key=key).value, inner)
    elif isinstance(value, list):
        target.array_value.SetInParent()
        for inner in value:
            fill(target.array_value.values.add(), inner)
    elif value is not None:
        setattr(target, _FIELDS.get(type(value), "bytes_value"), value)


def pairs(attributes):
    made = [KeyValue(key=key) for key in attributes or {}]
    for pair in made:
        fill(pair.value, attributes[pair.key])
    return made


def nested(levels, wrap=lambda inner: {"k": inner}):
    value = "core"
    for _ in range(levels):
        value = wrap(value)
    return value


def span(number, attributes=None, *, trace=1, parent=1, **fields):
    """Span 1 is the root of its trace, and by default the parent of the others."""
    made = Span(
        trace_id=trace.to_bytes(16),
        span_id=number.to_bytes(8),
        parent_span_id=b"" if number == parent else parent.to_bytes(8),
        **{"name": f"span {number}", **fields},
    )
    for key, value in (attributes or {}).items():
        fill(made.attributes.add(key=key).value, value)
    return made


def record(body=None, attributes=None, *, name="gen_ai.user.message", trace=1, on=1, time=1):
    made = LogRecord(
        trace_id=trace.to_bytes(16),
        span_id=on.to_bytes(8),
        event_name=name,
        time_unix_nano=time,
        attributes=pairs(attributes),
    )
    fill(made.body, body)
    return made


def traces(*spans, resource=None):
    request = TracesRequest()
    group = request.resource_spans.add()
    group.resource.attributes.extend(pairs(resource))
    scope = group.scope_spans.add(scope={"name": "tests"})
    for each in spans:
        scope.spans.add().CopyFrom(each)
    return request


def logs(*records, resource=None):
    request = LogsRequest()
    group = request.resource_logs.add()
    group.resource.attributes.extend(pairs(resource))
    group.scope_logs.add().log_records.extend(records)
    return request
