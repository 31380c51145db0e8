"""Reads and judges many stored runs, with only a few in memory at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from metrics_app.analysis.claims import with_running_flag
from metrics_app.analysis.examining import Examined, examine_traces
from metrics_app.analysis.grouping import turn_of
from metrics_app.analysis.reading import Reading
from metrics_app.analysis.rows import SENTENCE_LENGTH, reason_for_choice
from metrics_app.verdicts.shapes import StepVerdict
from traces_app.database.bulk import batches_by_size
from traces_app.models import ANALYSIS_VERSION, Project, Step, Trace
from traces_app.project_settings import ProjectSettings

SPANS_AT_ONCE = 4000  # as in a batch of the analysis; a longer run is loaded alone
STEP_VERDICT = (
    *("role", "status", "failure", "choice", "choice_reason", "arguments_match", "loop_start"),
    "error",
)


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


def stored_step_verdicts(
    project: Project, runs: Sequence[Examined]
) -> dict[int, list[StepVerdict]]:
    """By run, with only the fields of `STEP_VERDICT`. Reading them is much faster than judging.

    A run is left out if its stored steps may differ from what `Examined.verdict` would give.
    """
    if project.queued_version < ANALYSIS_VERSION:
        return {}
    current = {run.pk: run for run in runs if all(map(_is_analysed, run.traces))}
    stored = defaultdict(list)
    for row in Step.objects.filter(run__in=current).values("run", *STEP_VERDICT):
        row["choice_reason"] = reason_for_choice(row["choice"], row["choice_reason"])
        stored[row.pop("run")].append(StepVerdict(**row))
    return {
        pk: steps
        for pk, steps in stored.items()
        if len(steps) == len(current[pk].transcript.steps)
        and all(len(step.choice_reason or "") < SENTENCE_LENGTH for step in steps)  # none was cut
    }


def _is_analysed(trace: Trace) -> bool:
    return trace.due_at is None and trace.analysis_error is None


def _span_count(traces: list[Trace]) -> int:
    return sum(trace.span_count for trace in traces)
