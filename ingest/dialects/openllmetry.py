"""OpenLLMetry (Traceloop). Its model calls are GenAI's, in the current or the flattened shape."""

from ingest.dialects.messages.flattened import group_by_index
from ingest.dialects.reading import Dialect, Reading, Role
from ingest.dialects.values import as_name, first, under
from ingest.spans import Span

_KINDS = {"tool": Role.TOOL, "agent": Role.AGENT}
_PROPERTIES = "traceloop.association.properties."


def _role(span: Span) -> Role | None:
    if span.attributes.get("llm.request.type") in ("embedding", "rerank"):
        return Role.OTHER
    return _KINDS.get(as_name(span.attributes.get("traceloop.span.kind")) or "")


def _guess(span: Span) -> Role | None:
    return Role.MODEL if span.attributes.get("llm.request.type") in ("chat", "completion") else None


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


DIALECT = Dialect("openllmetry", ("traceloop.", "llm.request."), _read, _role, _guess)
