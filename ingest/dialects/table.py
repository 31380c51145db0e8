"""The dialects that Misstep reads, and the reading of one span through them."""

from functools import lru_cache

from ingest.dialects import (
    any_agent,
    genai,
    google_adk,
    langchain,
    langfuse,
    langsmith,
    mlflow,
    openinference,
    openllmetry,
    pydantic_ai,
    stated,
    vercel,
)
from ingest.dialects.errors import read_error
from ingest.dialects.reading import Dialect, Reading, Role
from ingest.dialects.values import as_name
from ingest.spans import Span

# Where a span speaks several, the earlier one is believed.
DIALECTS = (
    stated.DIALECT,
    langsmith.DIALECT,
    vercel.DIALECT,
    openllmetry.DIALECT,
    openinference.DIALECT,
    genai.DIALECT,
    google_adk.DIALECT,
    pydantic_ai.DIALECT,
    any_agent.DIALECT,
    langfuse.DIALECT,
    mlflow.DIALECT,
)

_MARKS = frozenset(mark for dialect in DIALECTS for mark in dialect.marks)


def read_span(span: Span) -> Reading:
    attributes = span.attributes
    if attributes.get("logfire.span_type") == "pending_span":  # the real span follows
        return Reading()
    dialects, names = _spoken(_MARKS.intersection(attributes))
    reading = Reading(_role(span, dialects), names)
    for dialect in dialects:
        dialect.read(span, reading)
    if reading.metadata or "langchain" in span.scope:
        langchain.refine(span, reading)
    if reading.role is Role.TOOL and reading.tool is None and not reading.hands_over:
        reading.tool = as_name(span.name.removeprefix("execute_tool "))
    if span.failed or span.events or reading.error or "error.type" in attributes:
        read_error(span, reading)
    return reading


@lru_cache(maxsize=1024)
def _spoken(marks: frozenset[str]) -> tuple[tuple[Dialect, ...], tuple[str, ...]]:
    dialects = tuple(dialect for dialect in DIALECTS if not marks.isdisjoint(dialect.marks))
    return dialects, tuple(dialect.name for dialect in dialects)


def _role(span: Span, dialects: tuple[Dialect, ...]) -> Role:
    for dialect in dialects:
        if (role := dialect.role(span)) is not None:
            return role
    return Role.OTHER
