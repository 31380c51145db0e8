"""The runs that an export is of."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet

from traces_app.models import Project, Run


@dataclass(frozen=True)
class Chosen:
    project: Project
    runs: QuerySet[Run]
    tool: str | None  # that they were filtered by


def batches(runs: QuerySet[Run], size: int) -> Iterator[list[int]]:
    """Their keys, all taken at the start, so that new arrivals neither repeat nor displace one."""
    pks = array("q", runs.values_list("pk", flat=True).iterator(10_000))
    for start in range(0, len(pks), size):
        yield pks[start : start + size].tolist()
