"""Takes the runs of an export a batch at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from metrics_app.analysis import Examined
from metrics_app.analysis.claims import with_quietness
from metrics_app.analysis.conversations import Turn
from metrics_app.analysis.examining import examine_traces
from metrics_app.analysis.reading import Reading
from traces_app.models import Project, Run, Trace

SPANS_AT_ONCE = 500  # whose payloads are open; a longer run is opened alone


def batches(runs: QuerySet[Run], size: int) -> Iterator[list[int]]:
    """Their keys, all taken at the start, so that new arrivals neither repeat nor displace one."""
    pks = array("q", runs.values_list("pk", flat=True).iterator(10_000))
    for start in range(0, len(pks), size):
        yield pks[start : start + size].tolist()


def opened(project: Project, run_pks: Sequence[int]) -> Iterator[list[Examined]]:
    """These runs in full and in order, a few at a time, but for any deleted meanwhile."""
    of_run: dict[int | None, list[Any]] = defaultdict(list)
    for trace in with_quietness(Trace.objects.filter(run__in=run_pks)):
        of_run[trace.run_id].append(trace)
    runs = [sorted(of_run[pk], key=lambda t: Turn(**t.turn).place) for pk in run_pks if of_run[pk]]
    for group in _groups(runs):
        reading = Reading(project)
        reading.open_runs(group)
        yield [examine_traces(traces, reading) for traces in group]


def _groups(runs: list[list[Trace]]) -> Iterator[list[list[Trace]]]:
    group: list[list[Trace]] = []
    spans = 0
    for traces in runs:
        size = sum(trace.span_count for trace in traces)
        if group and spans + size > SPANS_AT_ONCE:
            yield group
            group, spans = [], 0
        group.append(traces)
        spans += size
    if group:
        yield group
