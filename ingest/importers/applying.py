"""Applies waiting verdicts and labels to their runs, or shows what they would change."""

from dataclasses import dataclass, replace
from itertools import groupby

import msgspec
from django.db.models import Exists, Func, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Now

from ingest.importers.changes import Change, Match, apply_changes, plan_changes
from ingest.importers.columns import Meaning, score_name
from ingest.importers.entering import enter_review, in_words, traces_named
from ingest.importers.history import recording
from ingest.importers.report import MOST_REMARKS, Report, Table, remark
from ingest.importers.shapes import Attribution, Place, UnreadableError, Verdict
from ingest.importers.waiting import MAX_WAIT, entry_of, waiting_in
from ingest.models import Import, WaitingEntry
from traces_app.models import Project, Run, Trace

BATCH_ROWS = 500

_Found = dict[WaitingEntry, list[Trace]]


def settle(source: Import, report: Report) -> None:
    """Once an import's runs are analysed: apply what can be applied, and report the rest."""
    waiting = waiting_in(source.project)
    waiting.filter(created_at__lt=Now() - MAX_WAIT).delete()
    is_new = Q(import_ended=False) & (Q(source=source) | Q(source=None))
    is_ready = Q(import_ended=True) & _may_have_come()
    _apply_all(waiting.filter(is_new | is_ready), source.project, report)
    waiting.filter(is_new).update(import_ended=True)
    report.waiting_count = waiting.count()
    report.waiting = [
        remark(Place(**row.place), f"No run has {in_words(entry_of(row).target)} yet")
        for row in waiting[:MOST_REMARKS]
    ]


def settle_left_overs() -> None:
    """Apply the entries whose runs have come over the network since their import."""
    WaitingEntry.objects.filter(created_at__lt=Now() - MAX_WAIT).delete()
    ready = WaitingEntry.objects.filter(_may_have_come(), import_ended=True)
    for project in Project.objects.filter(pk__in=ready.values("project")):
        _apply_all(ready.filter(project=project), project, Report())


@dataclass(frozen=True, slots=True)
class Preview:
    """What confirming an import would do, judged by its first rows."""

    rows: int
    rows_checked: int
    rows_without_run: int
    changes: list[Change]
    problems: list[str]


def preview(source: Import) -> Preview:
    rows = source.waiting.filter(unconfirmed=True)
    checked, report = list(rows[:BATCH_ROWS]), Report()
    found = _find_runs(source.project, checked, report)
    plan = plan_changes(source.project, _matches(source, found, report))
    with_run = sum(any(trace.run_id for trace in traces) for traces in found.values())
    problems = [str(problem) for problem in report.problems]
    return Preview(rows.count(), len(checked), len(checked) - with_run, plan.changes, problems)


def _may_have_come() -> Q:
    traces = Trace.objects.filter(project=OuterRef("project"), run__isnull=False)
    # pandas writes the id 17 as 17.0 in a column with gaps.
    without_point = OuterRef("task_id"), Value(r"\.0$"), Value("")
    whole = Func(*without_point, function="regexp_replace", output_field=TextField())
    runs = Run.objects.filter(project=OuterRef("project"))
    return (
        Q(Exists(traces.filter(trace_id=OuterRef("trace_id"))))
        | Q(Exists(traces.filter(conversation=OuterRef("conversation"))))
        | Q(Exists(runs.filter(task_id=OuterRef("task_id"))))
        | Q(Exists(runs.filter(task_id=whole)))
    )


def _apply_all(rows: QuerySet[WaitingEntry], project: Project, report: Report) -> None:
    after = 0
    while batch := list(rows.filter(pk__gt=after).prefetch_related("source")[:BATCH_ROWS]):
        for source, of_one_import in groupby(batch, key=lambda row: row.source):
            _apply(project, source, list(of_one_import), report)
        after = batch[-1].pk


def _apply(
    project: Project, source: Import | None, rows: list[WaitingEntry], report: Report
) -> None:
    found = _find_runs(project, rows, report)
    matches = _matches(source, found, report)
    plan = plan_changes(project, matches)
    with recording(source, {trace.trace_id for traces in found.values() for trace in traces}):
        apply_changes(project, plan)
        _enter_reviews(project, found, report)
    WaitingEntry.objects.filter(pk__in=[row.pk for row in found]).delete()
    report.outcomes_changed += plan.count("outcome")
    report.task_types_changed += plan.count("task type")
    report.scores += len(plan.scores)
    report.reviewer_outcomes_kept += plan.reviewer_outcomes_kept


def _find_runs(project: Project, rows: list[WaitingEntry], report: Report) -> _Found:
    """Leaves out the rows that must go on waiting. A row that is refused gets no traces."""
    found: _Found = {}
    for row in rows:
        entry = entry_of(row)
        try:
            traces = traces_named(project, row, entry)
        except UnreadableError as error:
            report.add_problem(Place(**row.place), str(error))
            found[row] = []
            continue
        if isinstance(entry, Attribution):
            traces = [trace for trace in traces if trace.run_id]
        if traces:
            found[row] = traces
    return found


def _matches(source: Import | None, found: _Found, report: Report) -> list[Match]:
    tables = msgspec.convert(source.tables, list[Table]) if source else []
    matches = []
    for row, traces in found.items():
        verdict = entry_of(row)
        if not traces or not isinstance(verdict, Verdict):
            continue
        table = Table("", {}) if row.table is None else tables[row.table]
        has_spans = traces[0].pk is not None and traces[0].span_count > 0
        if table.is_export and not has_spans:
            report.add_missing_export_run(Place(**row.place))
            continue
        matches += [Match(trace, _as_read(verdict, table), table.is_export) for trace in traces]
        report.verdicts += 1
        report.verdicts_before_spans += not has_spans
    return matches


def _as_read(verdict: Verdict, table: Table) -> Verdict:
    """A 0 or 1 under `score` is read both ways, until the whole column shows which is right."""
    headings = [each for each, meaning in table.columns.items() if meaning == Meaning.OUTCOME]
    if table.columns and not headings:
        return replace(verdict, outcome=None)
    names = {score_name(heading) for heading in headings}
    return replace(verdict, scores={n: v for n, v in verdict.scores.items() if n not in names})


def _enter_reviews(project: Project, found: _Found, report: Report) -> None:
    for row, traces in found.items():
        if isinstance(entry := entry_of(row), Attribution):
            try:
                for trace in traces:
                    enter_review(project, trace, entry)
                    report.reviews += 1
            except UnreadableError as error:
                report.add_problem(Place(**row.place), str(error))
