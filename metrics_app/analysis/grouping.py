"""Finds the runs that claimed traces belong to. A late turn can join two runs into one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from ingest.transcript import TraceHead
from metrics_app.analysis.claims import with_running_flag
from metrics_app.analysis.conversations import Turn, split_into_runs
from metrics_app.analysis.reading import Reading
from traces_app.database.locks import lock_conversations
from traces_app.models import Project, Trace
from traces_app.project_settings import ProjectSettings
from traces_app.text import label


@dataclass(frozen=True)
class Grouping:
    runs: list[list[Trace]]  # to be built, each with its earliest trace first
    outdated_runs: set[int]
    moved: list[Trace]  # not claimed, but now part of another run


def regroup(project: Project, claimed: Sequence[Trace], reading: Reading) -> Grouping:
    """Sets each trace's run. No other worker touches these conversations until the commit."""
    names = {trace.conversation for trace in claimed}
    for trace in claimed:
        _describe(trace, reading.traces[trace.pk].head, reading.settings)
    conversations = {name for name in names | {trace.conversation for trace in claimed} if name}
    lock_conversations(project, conversations | {trace.trace_id for trace in claimed})

    claimed_pks = {trace.pk for trace in claimed}
    others = project.traces.filter(conversation__in=conversations).exclude(pk__in=claimed_pks)
    traces = [*claimed, *with_running_flag(others)]
    run_before = {trace.pk: trace.run_id for trace in traces[len(claimed) :]}
    # Read again under the lock: another worker may have moved them since the claim.
    run_before.update(Trace.objects.filter(pk__in=claimed_pks).values_list("pk", "run"))

    all_runs = list(_runs_of([trace for trace in traces if trace.turn]))
    all_runs.sort(key=lambda run: run[0].pk)  # rows written in order leave index pages full
    for run in all_runs:
        for trace in run:
            trace.run_id = run[0].pk
    moved = [trace for trace in traces[len(claimed) :] if trace.run_id != run_before[trace.pk]]
    changed = [*claimed, *moved]
    touched = {trace.run_id for trace in changed} | {run_before.get(trace.pk) for trace in changed}
    return Grouping(
        runs=[run for run in all_runs if run[0].pk in touched],
        outdated_runs={pk for pk in touched if pk},
        moved=moved,
    )


def turn_of(trace: Trace) -> Turn:
    assert trace.turn, "every trace of a run has one"
    return Turn(**trace.turn)


def conversation_of(head: TraceHead, settings: ProjectSettings) -> str | None:
    is_joined = head.is_run and settings.join_conversations
    return label(head.conversation) if head.conversation and is_joined else None


def _describe(trace: Trace, head: TraceHead, settings: ProjectSettings) -> None:
    trace.name = label(head.name)
    trace.dialects = list(head.dialects)
    trace.conversation = conversation_of(head, settings)
    trace.turn = msgspec.to_builtins(Turn.of(trace.trace_id, head)) if head.is_run else None
    trace.run_id = trace.analysis_error = None


def _runs_of(traces: Sequence[Trace]) -> Iterator[list[Trace]]:
    conversations: dict[str, dict[str, Trace]] = defaultdict(dict)
    for trace in traces:
        if trace.conversation:
            conversations[trace.conversation][trace.trace_id] = trace
        else:
            yield [trace]
    for by_id in conversations.values():
        for trace_ids in split_into_runs(map(turn_of, by_id.values())):
            yield [by_id[trace_id] for trace_id in trace_ids]
