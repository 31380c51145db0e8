"""The two sets of runs that are compared: two variants, or before and after a time."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from django.db.models import Case, Q, When

from metrics_app.figures.efficiency import type_minimums
from metrics_app.figures.extents import extents
from metrics_app.pilot.census import Census, take_census
from traces_app.filtering.fields import has_label, read_moment
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.run_filter import BadFilterError
from traces_app.filtering.selection import Selection, page_url
from traces_app.models import Project

_NAMED_VARIANTS = 10


@dataclass(frozen=True)
class Sides:
    selection: Selection
    baseline: str
    candidate: str
    split: datetime | None = None

    @classmethod
    def of(
        cls, selection: Selection, baseline: str = "", candidate: str = "", split: str = ""
    ) -> "Sides":
        """Raises `BadFilterError` unless given a time, or two variants that the project has."""
        if not split:
            _check_variants(selection.project, baseline, candidate)
            return cls(selection.without("variant"), baseline, candidate)
        if baseline or candidate:
            raise BadFilterError("Compare two variants or split at a time, but not both.")
        try:
            return cls(selection, "before", "after", read_moment(split))
        except ValidationError as error:
            raise BadFilterError(f"split: {error.message}") from None

    @cached_property
    def old(self) -> Selection:
        if self.split:
            return self.selection.narrow(until=self.split.isoformat())
        return self.selection.narrow(variant=self.baseline)

    @cached_property
    def new(self) -> Selection:
        if self.split:
            return self.selection.narrow(since=self.split.isoformat())
        return self.selection.narrow(variant=self.candidate)

    @cached_property
    def both(self) -> Selection:
        if self.split:
            return self.selection
        return self.selection.narrow(variant=[self.baseline, self.candidate])

    @property
    def is_new(self) -> Case:
        """For a run of `both`."""
        is_new = (
            Q(occurred_at__gte=self.split) if self.split else has_label("variant", self.candidate)
        )
        return Case(When(is_new, then=True), default=False)

    @cached_property
    def censuses(self) -> tuple[Census, Census]:
        return take_census(self.old), take_census(self.new)

    @cached_property
    def minimums(self) -> dict[str, int]:
        """Each task type's minimum number of steps."""
        return type_minimums(self.selection)

    @property
    def query(self) -> str:
        return self.query_with()

    def query_with(self, **more: str | list[str]) -> str:
        variants = {"baseline": self.baseline, "candidate": self.candidate}
        chosen = {"split": self.split.isoformat()} if self.split else variants
        return urlencode({**chosen, **self.selection.filters, **more}, doseq=True)

    def pairs_url(self, **more: str | list[str]) -> str:
        return page_url(self.selection.project, "compare_pairs", self.query_with(**more))


def variants_of(project: Project) -> dict[str, int]:
    """The runs of each variant, in the order in which the variants first ran."""
    found = {name: extent for (name,), extent in extents(Selection(project), "variant").items()}
    in_order = sorted(found, key=lambda name: (found[name].first, name is None, name))
    return {name or NO_VALUE: found[name].runs for name in in_order}


def _check_variants(project: Project, baseline: str, candidate: str) -> None:
    if not (baseline and candidate) or baseline == candidate:
        raise BadFilterError("The baseline and the candidate must be two different variants.")
    variants = list(variants_of(project))
    for variant in (baseline, candidate):
        if variant not in variants:
            known = ", ".join(variants[-_NAMED_VARIANTS:]) or "none"
            raise BadFilterError(f"No run has the variant {variant!r}. The latest are: {known}.")
