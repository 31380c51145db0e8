"""Reads and judges many stored runs, with only a few in memory at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from metrics_app.analysis.claims import with_running_flag
from metrics_app.analysis.examining import Examined, examine_traces
from metrics_app.analysis.grouping import turn_of
from metrics_app.analysis.reading import Reading
from traces_app.database.bulk import batches_by_size
from traces_app.models import Project, Trace
from traces_app.project_settings import ProjectSettings

SPANS_AT_ONCE = 2000  # a longer run is loaded alone


def examine_runs(
    project: Project, run_pks: Sequence[int], settings: ProjectSettings | None = None
) -> Iterator[list[Examined]]:
    """Yield these runs in order, a few at a time. Any that was deleted meanwhile is skipped.

    With `settings`, they are read and judged as if those were the project's.
    """
    of_run: dict[int | None, list[Trace]] = defaultdict(list)
    for trace in with_running_flag(Trace.objects.filter(run__in=run_pks)):
        of_run[trace.run_id].append(trace)
    runs = [sorted(of_run[pk], key=lambda t: turn_of(t).place) for pk in run_pks if of_run[pk]]
    for group in batches_by_size(runs, _span_count, SPANS_AT_ONCE):
        reading = Reading(project)
        reading.settings = settings or reading.settings
        reading.open_runs(group)
        yield [examine_traces(traces, reading) for traces in group]


def _span_count(traces: list[Trace]) -> int:
    return sum(trace.span_count for trace in traces)
