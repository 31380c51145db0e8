"""What the runs since an issue was resolved or ignored say: it is verified, or it has regressed."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from math import ceil
from operator import or_

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from ingest.transcript import Ending
from issues_app.issues.history import Kind, record, record_news
from issues_app.issues.sightings import MIN_RUNS, NO_RUN
from issues_app.issues.sources import SOURCES
from issues_app.issues.variants import in_variant_or_later
from metrics_app.statistics.rates import proportion
from traces_app.models import Issue, IssueRun, IssueStatus, Project, Run, Symptom, UngroupedRun
from traces_app.text import counted
from traces_app.vocabulary import Outcome
from traces_app.web.formatting import percent

GROWTH = 2  # an ignored issue has grown when its rate is this many times the old one
_OLD_RATE_PERIOD = timedelta(days=30)
_OLD_RATE_MARGIN = timedelta(days=1)
# A rate is checked on the latest runs, so that a long quiet time cannot hide a new outbreak.
_STRAYS_IN_WINDOW = 20
_MAX_WINDOW = 20_000


@dataclass(frozen=True, slots=True)
class Verification:
    needed: int | None  # null if its old rate is unknown
    seen: int
    left: int | None
    sentence: str


def verification_of(issue: Issue) -> Verification | None:
    """How far a resolved issue is from being verified. None in any other state."""
    if issue.status != IssueStatus.RESOLVED:
        return None
    needed, seen = _runs_needed(issue), issue.clean_runs
    if needed is None:
        sentence = "It cannot be verified, because no run is left that shows how common it was."
        return Verification(None, seen, None, sentence)
    old_rate = f"It was in {issue.old_hits:,} of {counted(issue.old_runs, 'run')}"
    left = 0 if issue.verified else max(0, needed - seen)
    if issue.verified:
        state = f"and then stayed away for {counted(seen, 'run')}."
    elif left:
        state = f"so {needed:,} runs without it will verify the fix. Runs left: {left:,}."
    else:
        state = "and is still more common than the tolerated rate."
    counts = "Only runs of its task types in which it could have been seen count."
    return Verification(needed, seen, left, f"{old_rate}, {state} {counts}")


def measure_old_rate(issue: Issue) -> None:
    """Among the runs around its own, in the 30 days up to its last one. The caller saves it."""
    start = max(issue.first_seen - _OLD_RATE_MARGIN, issue.last_seen - _OLD_RATE_PERIOD)
    period = Q(occurred_at__range=(start, issue.last_seen + _OLD_RATE_MARGIN))
    runs = _could_have_shown(issue).filter(period)
    issue.old_hits, issue.old_runs = _hits_and_runs(issue, runs)


def follow_runs(
    issue: Issue, added: Collection[int], removed: Collection[int], *, is_news: bool
) -> None:
    """These runs have just joined and left the issue."""
    is_watched = issue.status == IssueStatus.RESOLVED or (
        issue.status == IssueStatus.IGNORED and issue.until_it_grows
    )
    if is_watched and added:
        strays = list(_strays(issue).filter(pk__in=added).values_list("pk", flat=True))
        if strays and (reason := _why_regressed(issue, len(strays))):
            issue.status, issue.verified_at = IssueStatus.REGRESSED, None
            issue.save(update_fields=["status", "verified_at"])
            record_news(issue, Kind.REGRESSED, reason, strays if is_news else ())
    elif issue.status == IssueStatus.REGRESSED and removed and not _strays(issue).exists():
        issue.status = IssueStatus.IGNORED if issue.until_it_grows else IssueStatus.RESOLVED
        issue.save(update_fields=["status"])
        text = f"It is {issue.status} again, because the runs that brought it back have left it."
        record(issue, Kind(issue.status), text)


def verify_resolved(project: Project) -> None:
    for issue in project.issues.filter(status=IssueStatus.RESOLVED, verified_at=None):
        if not issue.merged_into_id:
            verify(issue)


def verify(issue: Issue) -> None:
    if (needed := _runs_needed(issue)) is None:
        return
    since = _could_have_shown(issue).filter(_after_closing(issue))
    issue.clean_runs = since.filter(~_is_in(issue)).order_by()[:needed].count()
    if issue.clean_runs == needed:
        hits, runs = _hits_and_runs(issue, since[: max(needed, _window(issue.tolerated_rate))])
        if hits <= runs * (issue.tolerated_rate or 0):
            issue.verified_at = timezone.now()
            record(issue, Kind.VERIFIED, f"Verified by {counted(needed, 'run')} without it.")
    issue.save(update_fields=["clean_runs", "verified_at"])


def _runs_needed(issue: Issue) -> int | None:
    """The rule of three: at its old rate, this many runs would show it with 95% probability."""
    lower_bound = proportion(issue.old_hits, issue.old_runs).low
    return ceil(3 / lower_bound) if lower_bound else None


def _why_regressed(issue: Issue, new_strays: int) -> str | None:
    limit = issue.tolerated_rate
    if issue.until_it_grows:
        old_rate = issue.old_hits / max(1, issue.old_runs)
        limit = min(GROWTH * old_rate, (1 + old_rate) / 2)
    elif not limit:
        return f"It came back in {counted(new_strays, 'run')} that started after it was resolved."
    since = _could_have_shown(issue).filter(_after_closing(issue))
    hits, runs = _hits_and_runs(issue, since[: _window(limit)])
    if hits < MIN_RUNS or (proportion(hits, runs).low or 0) <= limit:
        return None
    seen = f"It is in {hits:,} of the latest {counted(runs, 'run')}"
    if issue.until_it_grows:
        return f"{seen}, and was in {issue.old_hits:,} of {issue.old_runs:,} when it was ignored."
    return f"{seen}, which is more than the tolerated {percent(limit, 1)}."


def _window(rate: float | None) -> int:
    return min(ceil(_STRAYS_IN_WINDOW / max(rate, 1 / _MAX_WINDOW)), _MAX_WINDOW) if rate else 100


def _after_closing(issue: Issue) -> Q:
    assert issue.closed_at
    afterwards = Q(occurred_at__gt=issue.closed_at)
    if issue.resolved_in:
        return afterwards & in_variant_or_later(issue.project, issue.resolved_in, issue.closed_at)
    return afterwards


def _strays(issue: Issue) -> QuerySet[Run]:
    return issue.project.runs.filter(_after_closing(issue), _is_in(issue))


def _could_have_shown(issue: Issue) -> QuerySet[Run]:
    """The grouped runs of its task types in which it would have been noticed, newest first."""
    project = issue.project
    keys = [key for key in issue.keys.all() if key.source in SOURCES]
    noticed = reduce(or_, (SOURCES[key.source].could_show(project, key) for key in keys), NO_RUN)
    # Such a run has the symptom, and only its outcome could tell whether that did harm.
    undecided = Symptom.objects.filter(
        run=OuterRef("pk"), key__in=keys, needs_review=False, outcome=Outcome.UNKNOWN
    )
    return (
        project.runs.filter(noticed, ~Exists(undecided), task_type__in=issue.task_types)
        .exclude(ending=Ending.RUNNING)
        .exclude(Exists(UngroupedRun.objects.filter(project=project, run_pk=OuterRef("pk"))))
    )


def _is_in(issue: Issue) -> Exists:
    return Exists(IssueRun.objects.filter(issue=issue, run=OuterRef("pk")))


def _hits_and_runs(issue: Issue, runs: QuerySet[Run]) -> tuple[int, int]:
    marked = runs.annotate(is_in=_is_in(issue))
    counts = marked.aggregate(hits=Count("pk", filter=Q(is_in=True)), runs=Count("pk"))
    return counts["hits"], counts["runs"]
