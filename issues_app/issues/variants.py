"""The order in which variants were first seen, and the variant that brought an issue."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from issues_app.issues.sightings import MIN_RUNS
from traces_app.models import Issue, Project, Run, VariantStart

EARLY_RUNS = 50  # of an issue, which decide the variant that brought it
_MAX_RUNS_COUNTED = 10_000


def note_variant_starts(project: Project, runs: Sequence[Run]) -> bool:
    """Returns whether a variant is new, or started earlier than was known."""
    latest_first = sorted(runs, key=lambda run: run.occurred_at, reverse=True)
    starts = {run.variant: run.occurred_at for run in latest_first if run.variant}
    known = project.variant_starts.filter(variant__in=list(starts))
    for variant, first_seen in known.values_list("variant", "first_seen"):
        if first_seen <= starts[variant]:
            del starts[variant]
    VariantStart.objects.bulk_create(
        [VariantStart(project=project, variant=name, first_seen=at) for name, at in starts.items()],
        update_conflicts=True,
        unique_fields=["project", "variant"],
        update_fields=["first_seen"],
    )
    return bool(starts)


def in_variant_or_later(project: Project, variant: str, if_unseen: datetime) -> Q:
    """The runs of this variant, and of those first seen after it, or after `if_unseen`."""
    later = project.variant_starts.filter(first_seen__gt=_start(project, variant) or if_unseen)
    return Q(variant=variant) | Q(variant__in=later.values("variant"))


def variant_that_brought(issue: Issue) -> str | None:
    """The variant of its first run, if older variants ran enough without it to have shown it."""
    in_order = issue.issue_runs.order_by("occurred_at")
    early = list(in_order.values_list("occurred_at", "run__variant")[:EARLY_RUNS])
    if not early or early[0][0] > issue.first_seen:
        return issue.first_variant  # its first runs have been deleted
    project, variant = issue.project, early[0][1]
    if not variant or not (start := _start(project, variant)):
        return None
    older = project.variant_starts.filter(first_seen__lt=start).values("variant")
    if older.filter(variant__in={name for _, name in early if name}).exists():
        return None
    if variant == issue.first_variant:
        return variant
    # The older variants must have had as many runs as this one needed to show it three times.
    recurred_at = early[:MIN_RUNS][-1][0]
    runs = project.runs.filter(task_type__in=issue.task_types, occurred_at__lte=recurred_at)
    needed = runs.filter(variant=variant, occurred_at__gte=start)[:_MAX_RUNS_COUNTED].count()
    before = runs.filter(Q(variant__in=older) | Q(variant=None, occurred_at__lt=start))
    return variant if before[:needed].count() >= needed else None


def _start(project: Project, variant: str) -> datetime | None:
    starts = project.variant_starts.filter(variant=variant)
    return starts.values_list("first_seen", flat=True).first()
