"""A run's spans as the rows of a waterfall."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ingest.spans import Span
from ingest.steps.times import YEAR_2000_NS
from traces_app.text import preview

_DEEPEST_INDENT = 12


@dataclass(frozen=True)
class Bar:
    span: Span
    depth: int
    offset: float  # this and the width are percentages of the run
    width: float
    duration_ms: float | None

    @property
    def name(self) -> str:
        return preview(self.span.name)

    @property
    def indent(self) -> int:
        return min(self.depth, _DEEPEST_INDENT)


def bars(spans: Sequence[Span]) -> list[Bar]:
    """Every span, below its parent. One with impossible times has a row but no bar."""
    timed = [span for span in spans if _has_times(span)]
    start = min((span.start_ns for span in timed), default=0)
    length = max((span.end_ns for span in timed), default=0) - start or 1

    def bar(span: Span, depth: int) -> Bar:
        if not _has_times(span):
            return Bar(span, depth, 0, 0, None)
        took = span.end_ns - span.start_ns
        offset = 100 * (span.start_ns - start) / length
        return Bar(span, depth, offset, 100 * took / length, took / 1e6)

    return [bar(span, depth) for span, depth in _in_tree_order(spans)]


def _has_times(span: Span) -> bool:
    return YEAR_2000_NS < span.start_ns <= span.end_ns


def _in_tree_order(spans: Sequence[Span]) -> list[tuple[Span, int]]:
    by_start = sorted(spans, key=lambda span: span.start_ns)
    ids = {(span.trace_id, span.span_id) for span in spans}
    children = defaultdict(list)
    for span in by_start:
        children[span.trace_id, span.parent_id].append(span)
    roots = [span for span in by_start if (span.trace_id, span.parent_id) not in ids]
    placed: dict[int, tuple[Span, int]] = {}
    for top in [*roots, *by_start]:  # spans that are their own ancestors hang from no root
        stack = [(top, 0)]
        while stack:
            span, depth = stack.pop()
            if id(span) not in placed:
                placed[id(span)] = span, depth
                below = children[span.trace_id, span.span_id]
                stack += [(child, depth + 1) for child in reversed(below)]
    return list(placed.values())
