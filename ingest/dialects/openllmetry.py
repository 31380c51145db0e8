"""OpenLLMetry (Traceloop). Its model calls are GenAI's, in the current or the flattened shape."""

from ingest.dialects.messages.flattened import group_by_index
from ingest.dialects.reading import Dialect, Reading, Role
from ingest.dialects.values import as_name, first, under
from ingest.spans import Span

_KINDS = {"tool": Role.TOOL, "agent": Role.AGENT}
_REQUESTS = {"chat": Role.MODEL, "completion": Role.MODEL}
_PROPERTIES = "traceloop.association.properties."


def _role(span: Span) -> Role | None:
    attributes = span.attributes
    if "gen_ai.operation.name" not in attributes and "llm.request.type" in attributes:
        return _REQUESTS.get(as_name(attributes["llm.request.type"]) or "", Role.OTHER)
    return _KINDS.get(as_name(attributes.get("traceloop.span.kind")) or "")


def _read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    reading.add_metadata(under(attributes, _PROPERTIES))
    name = as_name(attributes.get("traceloop.entity.name"))
    if reading.role is Role.MODEL:
        if "llm.request.functions.0.name" in attributes:
            reading.definitions += (group_by_index(attributes, "llm.request.functions."),)
        return
    if reading.role is Role.TOOL:
        reading.tool = as_name(attributes.get("gen_ai.tool.name")) or name
    elif reading.role is Role.AGENT:
        reading.agent = as_name(attributes.get("gen_ai.agent.name")) or name
    reading.add_exchange(
        first(attributes, ("traceloop.entity.input", "gen_ai.tool.call.arguments")),
        first(attributes, ("traceloop.entity.output", "gen_ai.tool.call.result")),
    )


DIALECT = Dialect(
    "openllmetry",
    (
        "traceloop.span.kind",
        "traceloop.workflow.name",
        "traceloop.entity.path",
        "llm.request.type",
        f"{_PROPERTIES}session_id",
        f"{_PROPERTIES}task_type",
        f"{_PROPERTIES}task_id",
    ),
    _role,
    _read,
)
