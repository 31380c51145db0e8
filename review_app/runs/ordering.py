"""The orders of the run list, and a run's neighbours in them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from traces_app.models import Run
from traces_app.models.runs import SORT_KEYS
from traces_app.text import storable

DEFAULT_SORT = "-time"
RISKIEST_FIRST = "-risk"
SORTS = [f"{sign}{name}" for name in SORT_KEYS for sign in ("", "-")]

_ASCENDING_FIRST = {"task", "outcome"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CURSOR = re.compile(r"(.*)-([0-9]{1,18})", re.DOTALL)  # the last run's sort key and primary key
_READ_KEY: dict[str, Callable[[str], Any]] = {
    "time": lambda text: _EPOCH + int(text) * _MICROSECOND,
    "task": storable,
    "outcome": storable,
    "steps": int,
}


@dataclass(frozen=True)
class Order:
    name: str
    descending: bool

    @classmethod
    def named(cls, sort: str | None, default: str = DEFAULT_SORT) -> "Order":
        """From a value such as `steps` or `-steps`. Any other gives the default."""
        if sort is None or sort not in SORTS:
            sort = default
        return cls(sort.removeprefix("-"), sort.startswith("-"))

    def apply(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        sign = "-" if self.descending else ""
        return runs.alias(key=SORT_KEYS[self.name]).order_by(f"{sign}key", f"{sign}pk")

    def after(self, runs: QuerySet[Run], key: object, pk: int) -> QuerySet[Run]:
        """In order, the runs that follow the one with this sort key and primary key."""
        beyond = "lt" if self.descending else "gt"
        follows = Q(**{f"key__{beyond}": key}) | Q(**{f"pk__{beyond}": pk})
        return self.apply(runs).filter(follows, **{f"key__{beyond}e": key})

    def cursor(self, key: Any, pk: int) -> str:
        """A run's place in this order, as text for a link."""
        return f"{(key - _EPOCH) // _MICROSECOND if self.name == 'time' else key}-{pk}"

    def read_cursor(self, cursor: str) -> tuple[Any, int] | None:
        with suppress(ValueError, OverflowError):
            if parts := _CURSOR.fullmatch(cursor):
                return _READ_KEY.get(self.name, float)(parts[1]), int(parts[2])
        return None

    def neighbours(self, runs: QuerySet[Run], run: Run) -> tuple[str | None, str | None]:
        """The trace ids before and after a run, which itself need no longer be among them."""
        key = Run.objects.filter(pk=run.pk).values_list(SORT_KEYS[self.name], flat=True).first()
        if key is None:
            return None, None
        previous, following = (
            order.after(runs, key, run.pk).values_list("trace_id", flat=True).first()
            for order in (Order(self.name, not self.descending), self)
        )
        return previous, following

    def headings(self) -> dict[str, dict[str, str]]:
        """For each column, the sort that a click asks for and its present `aria-sort`."""
        headings = {
            name: {"sort": name if name in _ASCENDING_FIRST else f"-{name}", "state": ""}
            for name in SORT_KEYS
        }
        headings[self.name] = {
            "sort": self.name if self.descending else f"-{self.name}",
            "state": "descending" if self.descending else "ascending",
        }
        return headings
