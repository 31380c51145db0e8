"""Picks the attributes that runs can be filtered by."""

from collections.abc import Iterator, Sequence
from typing import Any

from ingest.dialects.values import as_name
from ingest.spans import Attributes
from ingest.steps.labels import resources
from ingest.steps.trace import ReadTrace

MAX_ATTRIBUTES = 50
MAX_ATTRIBUTE_LENGTH = 200

# These hold content or a library's own data, so they are of no use as filters.
_CONVENTIONS = (
    *("gen_ai.", "llm.", "ai.", "input.", "output.", "tool.", "openinference.", "traceloop."),
    *("LANGSMITH_", "langfuse.internal.", "haystack.", "mastra.", "spring.ai."),
    *("langfuse.observation.", "langfuse.trace.", "mlflow.", "langsmith.", "logfire.", "misstep."),
    *("pydantic_ai.", "gcp.vertex.", "smolagents.", "event_loop.", "telemetry.", "retrieval."),
    *("embedding.", "exception.", "code.", "task.", "graph.", "langgraph_", "lc_", "ls_"),
    *("checkpoint_", "metadata", "final_result", "model_request_", "tool_", "operation.cost"),
)


def filter_attributes(traces: Sequence[ReadTrace]) -> dict[str, str]:
    """The sender's own attributes and metadata; the latest trace and its root win."""
    kept: dict[str, str] = {}
    seen: set[str] = set()
    for values in _attribute_maps(traces):
        if seen.issuperset(values):
            continue
        for key in sorted(values.keys() - seen):
            if not key.startswith(_CONVENTIONS) and (text := _short(key, values[key])):
                kept[key] = text
                if len(kept) == MAX_ATTRIBUTES:
                    return kept
        seen.update(values)
    return kept


def _attribute_maps(traces: Sequence[ReadTrace]) -> Iterator[Attributes]:
    for trace in reversed(traces):
        for index, node in enumerate(trace.ranked):
            yield node.attributes
            if node.reading.metadata:
                yield node.reading.metadata
            if index == 0:
                yield from resources(trace.ranked)


def attribute_text(value: Any) -> str | None:
    """A value as people type it in a filter."""
    return str(value).lower() if isinstance(value, bool) else as_name(value)


def _short(key: str, value: Any) -> str | None:
    text = attribute_text(value)
    return text if text and max(len(key), len(text)) <= MAX_ATTRIBUTE_LENGTH else None
