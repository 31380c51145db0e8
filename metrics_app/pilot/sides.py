"""The two sets of runs that are compared: two variants, or before and after a time."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from django.core.exceptions import ValidationError

from metrics_app.figures.extents import extents
from traces_app.filtering.fields import read_moment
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

    @property
    def old(self) -> Selection:
        if self.split:
            return self.selection.narrow(until=self.split.isoformat())
        return self.selection.narrow(variant=self.baseline)

    @property
    def new(self) -> Selection:
        if self.split:
            return self.selection.narrow(since=self.split.isoformat())
        return self.selection.narrow(variant=self.candidate)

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
    for variant in (baseline, candidate):
        if not Selection.of(project, {"variant": variant}).runs.exists():
            known = ", ".join(list(variants_of(project))[-_NAMED_VARIANTS:]) or "none"
            raise BadFilterError(f"No run has the variant {variant!r}. The latest are: {known}.")
