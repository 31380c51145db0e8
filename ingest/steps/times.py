"""Checks the start and end times of spans."""

from collections.abc import Iterable

from ingest.attributes import DURATION_MS, POSITION
from ingest.dialects.values import as_amount
from ingest.spans import Span

YEAR_2000_NS = 946_684_800 * 10**9  # earlier times come from a monotonic clock, or from none
_YEAR_2100_NS = 4_102_444_800 * 10**9
_LONGEST_SPAN_NS = 30 * 86_400 * 10**9


def is_valid_time(time_ns: int) -> bool:
    return YEAR_2000_NS < time_ns < _YEAR_2100_NS


def timing(span: Span) -> tuple[int | None, float | None, bool]:
    """The span's start, its duration in milliseconds, and whether its times are impossible."""
    start, end = span.start_ns, span.end_ns
    if YEAR_2000_NS < start < end < _YEAR_2100_NS and end - start < _LONGEST_SPAN_NS:
        return start, (end - start) / 1e6, False
    if not start and not end:
        return None, as_amount(span.attributes.get(DURATION_MS)), False
    if is_valid_time(start) and POSITION in span.attributes and end in (0, start):
        return start, None, False  # an imported message has a time, but no duration
    if is_valid_time(start) and end == start:
        return start, 0.0, False
    return (start if is_valid_time(start) and end < start else None), None, True


def time_covered_ms(intervals: Iterable[tuple[int, int]]) -> float | None:
    """The length of the intervals together, overlaps counted once."""
    covered = reached = 0
    for start, end in sorted(intervals):
        covered += max(0, end - max(start, reached))
        reached = max(reached, end)
    return covered / 1e6 if covered else None
