"""Verdicts and labels from files, which wait as rows until the runs that they name are found.

So it does not matter whether they come before or after their runs, or in another import.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from ingest.importers.ids import TRACE_BYTES, any_id, derived_id, own_id
from ingest.importers.report import MOST_REMARKS, Report, remark
from ingest.importers.shapes import Attribution, Place, Target, UnreadableError, Verdict
from ingest.models import WaitingEntry
from traces_app.causes import causes_by_key
from traces_app.entries import set_labels, set_outcome, trace_named
from traces_app.models import Project, Run, Trace
from traces_app.reviews import save_review
from traces_app.text import label, storable

PATIENCE = timedelta(days=7)


def keep_waiting(project: Project, entries: Sequence[tuple[Place, Verdict | Attribution]]) -> None:
    rows = {}
    for place, entry in entries:
        target, plain = entry.target, _storable(msgspec.to_builtins(entry))
        digest = derived_id(16, plain).hex()
        rows.pop(digest, None)
        rows[digest] = WaitingEntry(
            project=project,
            digest=digest,
            entry=plain,
            place=msgspec.to_builtins(place),
            trace_id=target.trace_id and any_id(TRACE_BYTES, target.trace_id).hex(),
            conversation=target.conversation and label(target.conversation),
            task_id=target.task_id and label(target.task_id),
        )
    if rows:  # one that comes again moves to the end, since the last word on a run counts
        WaitingEntry.objects.filter(project=project, digest__in=list(rows)).delete()
        WaitingEntry.objects.bulk_create(rows.values(), ignore_conflicts=True)


def has_waiting(project: Project) -> bool:
    return WaitingEntry.objects.filter(project=project).exists()


def settle(project: Project, report: Report) -> None:
    """At the end of an import, once its runs are analysed: apply what can be, and tell the rest."""
    waiting = WaitingEntry.objects.filter(project=project)
    waiting.filter(created_at__lt=Now() - PATIENCE).delete()
    _apply_all(waiting.filter(_may_have_come() | Q(import_ended=False)), project, report)
    waiting.filter(import_ended=False).update(import_ended=True)
    report.waiting_count = waiting.count()
    report.waiting = [
        remark(Place(**row.place), f"No run has {_named(_entry(row).target)} yet")
        for row in waiting[:MOST_REMARKS]
    ]


def settle_left_overs() -> None:
    """Apply the entries whose runs have come over the network since their import."""
    WaitingEntry.objects.filter(created_at__lt=Now() - PATIENCE).delete()
    ready = WaitingEntry.objects.filter(_may_have_come(), import_ended=True)
    for project in Project.objects.filter(pk__in=ready.values("project")):
        _apply_all(ready.filter(project=project), project, Report())


def _may_have_come() -> Q:
    traces = Trace.objects.filter(project=OuterRef("project"), run__isnull=False)
    return (
        Q(Exists(traces.filter(trace_id=OuterRef("trace_id"))))
        | Q(Exists(traces.filter(conversation=OuterRef("conversation"))))
        | Q(Exists(Run.objects.filter(project=OuterRef("project"), task_id=OuterRef("task_id"))))
    )


def _apply_all(rows: QuerySet[WaitingEntry], project: Project, report: Report) -> None:
    after = 0
    while batch := list(rows.filter(pk__gt=after)[:500]):
        done = []
        for row in batch:
            try:
                if _apply(project, row, report):
                    done.append(row.pk)
            except UnreadableError as error:
                report.add_problem(Place(**row.place), str(error))
                done.append(row.pk)
        after = batch[-1].pk
        WaitingEntry.objects.filter(pk__in=done).delete()


def _apply(project: Project, row: WaitingEntry, report: Report) -> bool:
    entry = _entry(row)
    traces = _traces_named(project, row, entry)
    if isinstance(entry, Attribution):
        for trace in filter(lambda trace: trace.run_id, traces):
            _review(project, trace, entry)
            report.reviews += 1
        return any(trace.run_id for trace in traces)
    for trace in traces:
        if entry.outcome:
            set_outcome(trace, entry.outcome)
        if entry.task_type:
            set_labels(trace, {"task_type": entry.task_type})
    report.verdicts += bool(traces)
    report.verdicts_before_spans += any(trace.span_count == 0 for trace in traces)
    return bool(traces)


def _traces_named(project: Project, row: WaitingEntry, entry: Verdict | Attribution) -> list[Trace]:
    """One trace of each run that the entry is about."""
    if row.trace_id and (trace := project.traces.filter(trace_id=row.trace_id).first()):
        return [trace]
    if row.conversation:
        turns = project.traces.filter(conversation=row.conversation, run__isnull=False)
        if traces := list(turns.order_by("run_id").distinct("run_id")):
            return traces
    if row.task_id:
        return [run.first_trace for run in _runs_of_task(project, row.task_id, entry)]
    if row.trace_id:
        if not own_id(TRACE_BYTES, entry.target.trace_id or ""):
            raise UnreadableError(
                f"No run has {_named(entry.target)}, and a trace id is 32 hexadecimal digits"
            )
        return [trace_named(project, row.trace_id)]
    return []


def _runs_of_task(project: Project, task_id: str, entry: Verdict | Attribution) -> list[Run]:
    target = entry.target
    spellings = {task_id, task_id.removesuffix(".0")}  # as pandas writes a column with gaps
    wanted = {
        "trial": target.trial,
        "variant": target.variant,
        "detail__source__format": target.format,
    }
    narrowing = {name: value for name, value in wanted.items() if value is not None}
    found = project.runs.filter(task_id__in=spellings, **narrowing).select_related("first_trace")
    runs = [run for run in found if run.task_type == target.task_type] or list(found)
    if isinstance(entry, Attribution):
        return [run for run in runs if run.outcome != "success"] or runs
    if len(runs) > 1 and entry.outcome:
        raise UnreadableError(
            f"{len(runs)} runs have {_named(target)}. Say which is meant with a column "
            "trial, variant or task_type, or name it by its trace_id"
        )
    return runs


def _review(project: Project, trace: Trace, entry: Attribution) -> None:
    assert trace.run is not None
    steps = trace.run.steps.exclude(source_index=None)
    first_of_message = dict(steps.reverse().values_list("source_index", "anchors"))

    def anchor(index: int) -> str | None:
        """A message that is no step, such as a result, belongs to the step before it."""
        nearest = max((each for each in first_of_message if each <= index), default=None)
        is_beyond = index > max(first_of_message, default=0) + 1
        return None if nearest is None or is_beyond else first_of_message[nearest][0]

    if (origin := anchor(entry.origin)) is None:
        raise UnreadableError(f"The label points at message {entry.origin + 1}, which is no step")
    save_review(
        trace,
        entry.credit,
        origin_anchor=origin,
        cause=causes_by_key(project).get(entry.cause or ""),
        contributing_anchors=filter(None, map(anchor, entry.contributing)),
        note=entry.note,
    )


def _entry(row: WaitingEntry) -> Verdict | Attribution:
    return msgspec.convert(row.entry, Attribution if "credit" in row.entry else Verdict)


def _named(target: Target) -> str:
    if target.trace_id:
        return f"the id {target.trace_id!r:.80}"
    if target.conversation:
        return f"the conversation id {target.conversation!r:.80}"
    more = {"trial": target.trial, "variant": target.variant}
    parts = [f"{name} {value!r:.80}" for name, value in more.items() if value is not None]
    return ", ".join([f"the task id {target.task_id!r:.80}", *parts])


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _storable(inner) for key, inner in value.items()}
    return storable(value) if isinstance(value, str) else value
