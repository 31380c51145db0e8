"""Applying one review to the other runs of its issue, or to those with its run's signature."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Abs
from django.utils import timezone

from ingest.transcript import Ending
from review_app.causes.counterparts import Candidate, RunCandidates, counterpart
from review_app.reviews.saving import own_review, review_run
from traces_app.database.pending import lock_traces
from traces_app.entries.reviews import copies_of, fields_of, undo_review
from traces_app.filtering.across_runs import Runs
from traces_app.filtering.issue_filter import issue_numbered
from traces_app.filtering.metric_filters import FAILED_OR_SUSPECT
from traces_app.filtering.selection import Selection
from traces_app.filtering.signatures import Signature, findings_by_priority, signature_of_run
from traces_app.models import Issue, IssueRun, Review, Run, Step, Trace
from traces_app.vocabulary import FindingKind, Outcome

MAX_BATCH_SIZE = 50

_WAITING = Q(reviewed=False) & FAILED_OR_SUSPECT
# Unrelated failures have these findings too, so only trials of one task count as similar.
_UNSPECIFIC_FINDINGS = {
    "",
    FindingKind.PREMATURE_STOP,
    FindingKind.NEVER_STOPPED,
    FindingKind.LATE_STOP,
}


@dataclass(frozen=True, slots=True)
class SimilarGroup:
    task_type: str
    finding: str | None
    tool: str | None
    error: str | None
    runs: int
    query: str


@dataclass(frozen=True)
class Match:
    run: Run
    step: Step | None  # the step that corresponds to the reviewed origin
    fits: bool  # false where the review names a step and this run has none like it


def similar_groups(selection: Selection) -> list[SimilarGroup]:
    """For `GET similar`: failed and suspect runs with no review, by signature, largest first."""
    waiting = selection.narrow(needs_review=True, reviewed=False)
    rows = selection.runs.filter(_WAITING).order_by().values_list("task_type", signature_of_run())
    counts = [(name, Signature(*parts or ()), n) for name, parts, n in rows.annotate(Count("pk"))]
    return [
        SimilarGroup(
            task_type,
            signature.finding or None,
            signature.tool or None,
            signature.error or None,
            runs,
            waiting.narrow(task_type=task_type, signature=signature.as_text()).query,
        )
        for task_type, signature, runs in sorted(counts, key=lambda row: (-row[2], row))
    ]


class SourceReview:
    """Someone's review of one run, which can be copied to similar runs.

    Those are the runs of the issue with this number. Without one, they have the run's signature.
    It raises `ValidationError` if the reviewer has no review that could be copied.
    """

    def __init__(self, run: Run, reviewer: str, issue_number: int | None = None) -> None:
        review = own_review(run, reviewer)
        if review is None or review.cause is None or review.outcome == Outcome.SUCCESS:
            raise ValidationError("Review this run as a failure first, and give it a cause.")
        self.run, self.review = run, review
        this_run = Run.objects.filter(pk=run.pk)
        parts = this_run.values_list(signature_of_run(), flat=True).first()
        self.signature = Signature(*parts or ())
        self.issue = None if issue_number is None else _issue_holding(run, issue_number)
        kinds = [key.kind for key in self.issue.keys.all()] if self.issue else []
        self.needs_same_task = set(kinds or [self.signature.finding]) <= _UNSPECIFIC_FINDINGS

    @cached_property
    def origin(self) -> Step | None:
        anchor = self.review.origin_anchor
        return self.run.steps.filter(anchors__contains=[anchor]).first() if anchor else None

    @property
    def alike(self) -> Runs:
        """The similar runs that still need a review, newest first."""
        runs = self.selection.runs.exclude(ending=Ending.RUNNING)
        return runs.exclude(task_id=None) if self.needs_same_task else runs

    @cached_property
    def selection(self) -> Selection:
        run = self.run
        alike = Selection(run.project).narrow(needs_review=True, reviewed=False)
        if self.needs_same_task:
            alike = alike.narrow(task_type=run.task_type, task_id=run.task_id)
        if self.issue:
            return alike.narrow(issue=self.issue.number)
        return alike.narrow(task_type=run.task_type, signature=self.signature.as_text())

    def matches(self, runs: Sequence[Run]) -> list[Match]:
        origin = self.origin
        if origin is None:
            return [Match(run, None, fits=self.review.origin_anchor is None) for run in runs]
        sides = _sides([self.run, *runs], origin, self.issue)
        own = Candidate(origin.number, origin.call_key, origin.error)
        numbers = {run.pk: counterpart(own, sides[self.run.pk], sides[run.pk]) for run in runs}
        found = Step.objects.filter(pk__in=[pair for pair in numbers.items() if pair[1]])
        steps = {step.run_id: step for step in found if step.anchors}
        return [Match(run, steps.get(run.pk), fits=run.pk in steps) for run in runs]

    def apply(self, trace_ids: Sequence[str], user: AbstractBaseUser | None) -> dict[str, Review]:
        """Copy the review to those of the runs that it fits and that still have none."""
        matches, now = self.matches(list(self.alike.filter(trace_id__in=trace_ids))), timezone.now()
        copies = {each.run.trace_id: self._copy(each, user, now) for each in matches if each.fits}
        return {trace_id: copy for trace_id, copy in copies.items() if copy}

    @transaction.atomic
    def _copy(self, match: Match, user: AbstractBaseUser | None, now: datetime) -> Review | None:
        run, reviewer = match.run, self.review.reviewer
        lock_traces(Trace.objects.filter(run=run).values_list("pk", flat=True))
        if not Run.objects.filter(pk=run.pk, reviewed=False).exists():
            return None
        earlier = fields_of(own_review(run, reviewer) or Review())
        copy = review_run(
            run,
            reviewer,
            user=user,
            origin_anchor=match.step.anchors[0] if match.step else None,
            cause=self.review.cause,
            note=f"Like run {self.run.trace_id}.",
            outcome=earlier["outcome"],
            overruled=earlier["overruled"],
            in_bulk=True,
            copied_from=self.run.trace_id,
            created_at=now,
        )
        return copy if copy.in_bulk else None  # else they graded the run a moment ago


def likeliest_issue(run: Run) -> int | None:
    """Of the run's issues that have runs to review, the one that shows nearest to its origin."""
    waiting = run.project.runs.filter(_WAITING, issue_runs__issue=OuterRef("issue"))
    own = IssueRun.objects.filter(Exists(waiting), run=run)
    distance = Abs(F("step") - (run.origin_step or 0))
    return own.order_by(distance, "issue").values_list("issue__number", flat=True).first()


def batches_of(run: Run, reviewer: str) -> list[Any]:
    """Each time that the reviewer copied their review of this run, latest first."""
    by_time = copies_of(run, reviewer).order_by("-created_at").values("created_at")
    return list(by_time.annotate(runs=Count("pk"), first_pk=Min("pk")))


def undo_copies(copies: QuerySet[Review]) -> dict[str, Review]:
    """Returns the copies that were undone, by the trace id of their run."""
    named = copies.annotate(run_trace_id=F("trace__run__trace_id")).select_related("trace")
    return {copy.run_trace_id: copy for copy in named if undo_review(copy)}


def _issue_holding(run: Run, number: int) -> Issue:
    issue = issue_numbered(run.project, number).filter(issue_runs__run=run).first()
    if issue is None:
        raise ValidationError(f"This run is not in issue #{number}.")
    return issue


def _sides(runs: Sequence[Run], origin: Step, issue: Issue | None) -> dict[int, RunCandidates]:
    pks = [run.pk for run in runs]
    candidates = defaultdict(list)
    steps = Step.objects.filter(run__in=pks, kind=origin.kind, tool=origin.tool)
    for run_pk, *row in steps.values_list("run", *Candidate._fields):
        candidates[run_pk].append(Candidate(*row))
    shared = issue.issue_runs.filter(run=OuterRef("pk")) if issue else findings_by_priority()
    finding_step = Subquery(shared.values("step")[:1])
    found = dict(Run.objects.filter(pk__in=pks).values_list("pk", finding_step))
    return {pk: RunCandidates(candidates[pk], found.get(pk)) for pk in pks}
