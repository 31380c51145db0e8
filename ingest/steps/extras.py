"""What else the spans hold for a run: its tools, its scores, and attributes to filter by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ingest.dialects.messages.definitions import read_definitions
from ingest.dialects.values import as_map, as_name, as_number, as_text
from ingest.outcomes import outcome_in
from ingest.spans import Attributes
from ingest.steps.labels import resources
from ingest.steps.trace import ReadTrace
from ingest.transcript import SpanScore, ToolDefinition
from traces_app.vocabulary import Outcome

MAX_ATTRIBUTES = 50
MAX_ATTRIBUTE_LENGTH = 200
_LONGEST_CACHED = 100_000
_EVALUATION = "gen_ai.evaluation."
# Content and bookkeeping, by which nobody filters runs.
_CONVENTIONS = (
    *(
        "LANGSMITH_",
        "langfuse.internal.",
        "gen_ai.",
        "llm.",
        "ai.",
        "input.",
        "output.",
        "tool.",
        "openinference.",
        "traceloop.",
    ),
    *("langfuse.observation.", "langfuse.trace.", "mlflow.", "langsmith.", "logfire.", "misstep."),
    *("pydantic_ai.", "gcp.vertex.", "smolagents.", "event_loop.", "telemetry.", "retrieval."),
    *("embedding.", "exception.", "code.", "task.", "graph.", "langgraph_", "lc_", "ls_"),
    *("checkpoint_", "metadata", "final_result", "model_request_", "tool_", "operation.cost"),
    "haystack.",
)


def tools_on_offer(traces: Sequence[ReadTrace]) -> dict[str, ToolDefinition]:
    tools: dict[str, ToolDefinition] = {}
    disputed: set[str] = set()
    for definition in _definitions(traces):
        known = tools.setdefault(definition.name, replace(definition))
        if known.schema and definition.schema and known.schema != definition.schema:
            disputed.add(definition.name)  # two agents' tools share a name
        known.schema = None if definition.name in disputed else known.schema or definition.schema
        known.read_only = definition.read_only if known.read_only is None else known.read_only
    return tools


def _definitions(traces: Sequence[ReadTrace]) -> Iterator[ToolDefinition]:
    previous: tuple[Any, ...] = ()
    for node in (node for trace in traces for node in trace.nodes):
        offered = node.reading.definitions
        if offered and offered != previous and not node.span.dropped_attributes:
            previous = offered
            for sent in offered:
                is_short_text = isinstance(sent, str) and len(sent) < _LONGEST_CACHED
                yield from _read_text(sent) if is_short_text else read_definitions(sent)


@lru_cache(maxsize=128)
def _read_text(sent: str) -> tuple[ToolDefinition, ...]:
    """Every run of an agent offers the same tools."""
    return tuple(read_definitions(sent))


def read_scores(traces: Sequence[ReadTrace]) -> list[SpanScore]:
    """Evaluation results, oldest first. One that was sent twice counts once."""
    found: dict[tuple[Any, ...], SpanScore] = {}
    for node in (node for trace in traces for node in trace.nodes):
        span = node.span
        carriers = (
            [(span.end_ns, span.attributes)] if f"{_EVALUATION}name" in span.attributes else []
        )
        for event in span.events:
            if event.name == f"{_EVALUATION}result":
                carriers.append((event.time_ns, as_map(event.body) | event.attributes))
        for time_ns, values in carriers:
            if score := _score(values, span.scope):
                found[time_ns, node.stem, score.name, repr(score)] = score
    return [found[key] for key in sorted(found)]


def _score(values: Attributes, scope: str) -> SpanScore | None:
    name = as_name(values.get(f"{_EVALUATION}name"))
    sent = values.get(f"{_EVALUATION}score.value")
    value = float(sent) if isinstance(sent, bool) else as_number(sent)
    label = as_name(values.get(f"{_EVALUATION}score.label"))
    if name is None or (value is None and label is None):
        return None
    if value is None and label is not None:
        name, value = _as_number(name, label)
    comment = as_text(values.get(f"{_EVALUATION}explanation")) or ""
    return SpanScore(
        name, value, label, comment, as_name(values.get(f"{_EVALUATION}source")) or scope
    )


def _as_number(name: str, label: str) -> tuple[str, float]:
    """`pass` and `fail` can grade a run; any other label is a score of its own, to complain by."""
    outcome = outcome_in(label)
    return (name, float(outcome is Outcome.SUCCESS)) if outcome else (f"{name}: {label}", 1.0)


def short_attributes(traces: Sequence[ReadTrace]) -> dict[str, str]:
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


def _short(key: str, value: Any) -> str | None:
    text = str(value).lower() if isinstance(value, bool) else as_name(value)
    return text if text and max(len(key), len(text)) <= MAX_ATTRIBUTE_LENGTH else None
