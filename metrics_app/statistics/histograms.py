"""Percentiles from counts of values."""

from collections.abc import Mapping
from itertools import accumulate
from math import ceil


def percentile(counts: Mapping[int, int], share: float) -> int:
    """The smallest value that at least this share do not exceed, as SQL's PERCENTILE_DISC."""
    values = sorted(counts)
    rank = ceil(share * sum(counts.values()))
    reached = accumulate(counts[value] for value in values)
    return next(value for value, count in zip(values, reached, strict=True) if count >= rank)
