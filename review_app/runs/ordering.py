"""The orders of the run list, and a run's neighbours in them."""

from dataclasses import dataclass

from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Coalesce

from traces_app.models import Run

DEFAULT_SORT = "-time"

# What is unknown sorts below zero. Keys are never null, so that they can be compared.
_KEYS: dict[str, Expression | F] = {
    "time": F("occurred_at"),
    "task": F("task_type"),
    "outcome": F("outcome"),
    "steps": F("step_count"),
    "duration": Coalesce("duration_ms", -1.0),
    "cost": Coalesce("cost", -1.0),
}
_ASCENDING_FIRST = {"task", "outcome"}


@dataclass(frozen=True)
class Order:
    name: str
    descending: bool

    @classmethod
    def named(cls, sort: str | None) -> "Order":
        """From a value such as `steps` or `-steps`. Any other gives the newest first."""
        if sort is None or sort.removeprefix("-") not in _KEYS:
            sort = DEFAULT_SORT
        return cls(sort.removeprefix("-"), sort.startswith("-"))

    def apply(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        sign = "-" if self.descending else ""
        return runs.alias(key=_KEYS[self.name]).order_by(f"{sign}key", f"{sign}pk")

    def neighbours(self, runs: QuerySet[Run], run: Run) -> tuple[str | None, str | None]:
        """The trace ids before and after a run, which itself need no longer be among them."""
        key = Run.objects.filter(pk=run.pk).values_list(_KEYS[self.name], flat=True).first()
        if key is None:
            return None, None
        ids = Order(self.name, descending=False).apply(runs).values_list("trace_id", flat=True)
        above = ids.filter(Q(key__gt=key) | Q(pk__gt=run.pk), Q(key__gte=key)).first()
        below = ids.filter(Q(key__lt=key) | Q(pk__lt=run.pk), Q(key__lte=key)).last()
        return (above, below) if self.descending else (below, above)

    def headings(self) -> dict[str, dict[str, str]]:
        """For each column, the sort that a click asks for and its present `aria-sort`."""
        headings = {
            name: {"sort": name if name in _ASCENDING_FIRST else f"-{name}", "state": ""}
            for name in _KEYS
        }
        headings[self.name] = {
            "sort": self.name if self.descending else f"-{self.name}",
            "state": "descending" if self.descending else "ascending",
        }
        return headings
