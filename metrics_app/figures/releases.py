"""When each variant first ran. A release is a variant: see `task.variant` in the docs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from metrics_app.figures.extents import Extent, Label, extents
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.selection import Selection

MAX_RELEASES = 12


@dataclass(frozen=True, slots=True)
class Release:
    variant: str
    first_run: datetime
    previous: str  # the variant that began before it, as a value of the `variant` filter


def releases(selection: Selection) -> list[Release]:
    """The latest variants that began among these runs, oldest first. The first one is no change."""
    return releases_of(selection, _variants(selection))


def releases_of(selection: Selection, variants: Mapping[Label, Extent]) -> list[Release]:
    """As `releases`, for a caller that has the extents of the runs with times already."""
    starts = {variant: extent.first for variant, extent in variants.items()}
    in_order = sorted(starts, key=lambda variant: (starts[variant], variant is None, variant))
    found = [
        Release(variant, starts[variant], previous or NO_VALUE)
        for previous, variant in pairwise(in_order[-MAX_RELEASES - 1 :])
        if variant
    ]
    if "since" not in selection.filters or not found:
        return found
    ever = {name: each.first for name, each in _variants(selection.without("since")).items()}
    return [each for each in found if ever.get(each.variant, each.first_run) >= found[0].first_run]


def _variants(selection: Selection) -> dict[Label, Extent]:
    by_variant = extents(selection, "variant", where="has_times")
    return {variant: extent for (variant,), extent in by_variant.items()}
