"""Keeps each issue's runs in line with the runs' symptoms and with people's choices."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Max, Min

from issues_app.issues.states import follow_runs
from issues_app.issues.variants import EARLY_RUNS, variant_that_brought
from traces_app.database.bulk import Row, copy_rows
from traces_app.entries.reviews import steps_of_anchors
from traces_app.models import Issue, IssueChoice, IssueRun, Project, Symptom

_Place = tuple[int, int]  # an issue's primary key, and a run's


def update_members(project: Project, run_pks: Collection[int], *, is_news: bool = False) -> None:
    """Put these runs in their issues, and take them out of others. Hold the lock on issues."""
    stored = IssueRun.objects.filter(run__in=run_pks)
    before = _by_issue(stored.values("issue_id", "run_id", "occurred_at", "task_type"))
    rows = _member_rows(project, run_pks)
    stored.delete()
    copy_rows(IssueRun, rows)
    after = _by_issue(rows)
    for issue in project.issues.filter(pk__in=before.keys() | after.keys()):
        had, has = before[issue.pk], after[issue.pk]
        if had != has:
            changed = [had.get(pk) or has[pk] for pk in had.keys() | has.keys()]
            _update_facts(issue, set(had.values()) - set(has.values()), set(has.values()))
            _update_variant(issue, min(at for at, _ in changed))
            follow_runs(issue, has.keys() - had.keys(), had.keys() - has.keys(), is_news=is_news)


def _member_rows(project: Project, run_pks: Collection[int]) -> list[Row]:
    symptoms = Symptom.objects.filter(run__in=run_pks, needs_review=True, key__issue__isnull=False)
    earliest_last = symptoms.order_by("-step").values_list("key__issue", "run", "step")
    steps: dict[_Place, int | None] = {(issue, run): step for issue, run, step in earliest_last}
    _apply_choices(steps, run_pks)
    runs = project.runs.filter(pk__in={run for _, run in steps}).order_by()
    names = ("occurred_at", "task_type", "outcome")
    copied = {pk: dict(zip(names, row, strict=True)) for pk, *row in runs.values_list("pk", *names)}
    return [
        {"issue_id": issue, "run_id": run, "step": step, **copied[run]}
        for (issue, run), step in steps.items()
        if run in copied
    ]


def _apply_choices(steps: dict[_Place, int | None], run_pks: Collection[int]) -> None:
    in_order = IssueChoice.objects.filter(trace__run__in=run_pks).order_by("pk")
    choices = list(in_order.values_list("issue", "trace__run", "belongs", "anchor"))
    anchors: dict[int, list[str]] = defaultdict(list)
    for _, run, _, anchor in choices:
        anchors[run] += [anchor] if anchor else []
    numbers = steps_of_anchors(anchors)
    for issue, run, belongs, anchor in choices:
        found_at = steps.pop((issue, run), None)
        if belongs:
            steps[issue, run] = numbers.get((run, anchor or ""), found_at)


def _by_issue(
    rows: Iterable[Mapping[str, Any]],
) -> defaultdict[int, dict[int, tuple[datetime, str]]]:
    runs: defaultdict[int, dict[int, tuple[datetime, str]]] = defaultdict(dict)
    for row in rows:
        runs[row["issue_id"]][row["run_id"]] = row["occurred_at"], row["task_type"]
    return runs


def _update_facts(
    issue: Issue, left: set[tuple[datetime, str]], present: set[tuple[datetime, str]]
) -> None:
    """A deleted run still counts for these. One that turned out not to belong does not."""
    ends = issue.issue_runs.aggregate(first=Min("occurred_at"), last=Max("occurred_at"))
    if ends["first"]:
        times_left = {at for at, _ in left}
        if issue.first_seen in times_left or ends["first"] < issue.first_seen:
            issue.first_seen = ends["first"]
        if issue.last_seen in times_left or ends["last"] > issue.last_seen:
            issue.last_seen = ends["last"]
        kept = {task_type for _, task_type in present}
        gone = {
            task_type
            for task_type in {task_type for _, task_type in left} - kept
            if not issue.issue_runs.filter(task_type=task_type).exists()
        }
        issue.task_types = sorted({*issue.task_types, *kept} - gone)
        issue.save(update_fields=["first_seen", "last_seen", "task_types"])


def _update_variant(issue: Issue, earliest_change: datetime) -> None:
    earlier = issue.issue_runs.filter(occurred_at__lt=earliest_change)
    if earlier[:EARLY_RUNS].count() < EARLY_RUNS:
        issue.first_variant = variant_that_brought(issue)
        issue.save(update_fields=["first_variant"])
