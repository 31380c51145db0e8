"""A queue hands out filtered runs one at a time. Progress is counted from the reviews."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import MD5
from django.utils import timezone

from ingest.transcript import Ending
from traces_app.entries.reviews import drawn_for
from traces_app.filtering.metric_filters import FAILED_OR_SUSPECT
from traces_app.filtering.review_filters import IS_COMPLETE, project_reviews
from traces_app.models import Lease, Project, Purpose, Review, Run, Skip
from traces_app.vocabulary import Outcome, OutcomeBasis

LEASE_TIME = timedelta(minutes=30)

ENDED = ~Q(ending=Ending.RUNNING)
SHUFFLED = MD5("trace_id")  # so that a sample that is half done is a random sample too
NEEDS_REVIEW = FAILED_OR_SUSPECT & ENDED


class Mode(StrEnum):
    REVIEW = "review"  # failed and suspect runs that nobody has reviewed
    SAMPLE = "sample"  # those of them that were drawn at random
    SECOND = "second"  # runs that only others have reviewed
    GRADE = "grade"  # a random sample of all runs, to pass or fail

    @property
    def purpose(self) -> Purpose | None:
        return {Mode.SAMPLE: Purpose.REVIEW, Mode.GRADE: Purpose.GRADE}.get(self)


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    skipped: int

    @property
    def left(self) -> int:
        return self.total - self.done - self.skipped

    @property
    def percent(self) -> int:
        return 100 * self.done // self.total if self.total else 0


@dataclass(frozen=True)
class Queue:
    project: Project
    user: User
    mode: Mode
    filtered: QuerySet[Run]  # in the order in which they are handed out
    by_task: bool = False  # keep a task's trials together, since the second is quicker to read

    @cached_property
    def candidates(self) -> QuerySet[Run]:
        """The runs that a sample is drawn from."""
        return self.filtered.filter(ENDED if self.mode == Mode.GRADE else NEEDS_REVIEW)

    @cached_property
    def runs(self) -> QuerySet[Run]:
        """All of its runs, done or not."""
        if purpose := self.mode.purpose:
            return drawn_for(self.filtered, purpose).order_by(SHUFFLED)
        if self.mode == Mode.SECOND:
            others = self._reviews().exclude(reviewer=self.user.get_username())
            return self.filtered.filter(reviewed=True, pk__in=others.values("trace__run"))
        # A review can make a run a success, or no longer suspect. It still counts as done.
        corrected = Q(outcome_basis=OutcomeBasis.REVIEWER) & (Q(sampled=False) | Q(reviewed=True))
        explained = Q(reviewed=True) & ~Q(outcome=Outcome.SUCCESS)
        return self.filtered.filter(NEEDS_REVIEW | explained | corrected)

    def progress(self) -> Progress:
        done = self._done()
        return Progress(
            **self.runs.aggregate(
                total=Count("pk"),
                done=Count("pk", filter=done),
                skipped=Count("pk", filter=self._skipped() & ~done),
            )
        )

    def take_next(self, after: Run | None = None) -> Run | None:
        """Lease the next run to this person, and return it."""
        while run := self._next(self.runs, after):
            if self.hold(run) == self.user:  # else someone got there first
                return run
        return None

    def look_ahead(self, current: Run) -> Run | None:
        """The run that will follow. It gets an expired lease, so that others take it last."""
        run = self._next(self.runs.exclude(pk=current.pk), current)
        if run:
            expired = Lease(trace_id=run.pk, user=self.user, until=timezone.now())
            Lease.objects.bulk_create([expired], ignore_conflicts=True)
        return run

    def hold(self, run: Run) -> User:
        """Lease the run unless someone else has it, and return who has it."""
        now = timezone.now()
        terms = {"user": self.user, "until": now + LEASE_TIME}
        Lease.objects.filter(user=self.user, trace__project=self.project).exclude(
            pk=run.pk
        ).delete()
        if Lease.objects.filter(Q(user=self.user) | Q(until__lte=now), pk=run.pk).update(**terms):
            return self.user
        return Lease.objects.get_or_create(trace_id=run.pk, defaults=terms)[0].user

    def release(self) -> None:
        Lease.objects.filter(user=self.user, trace__project=self.project).delete()

    def skip(self, run: Run) -> None:
        Skip.objects.get_or_create(trace_id=run.pk, user=self.user)

    def unskip(self, runs: QuerySet[Run]) -> None:
        Skip.objects.filter(user=self.user, trace__run__in=runs.order_by().values("pk")).delete()

    def _next(self, runs: QuerySet[Run], after: Run | None) -> Run | None:
        """The run that this person holds, or the first with no lease, or an expired lease."""
        waiting = runs.exclude(self._done()).exclude(self._skipped())
        own = waiting.filter(first_trace__lease__user=self.user)
        free = waiting.filter(first_trace__lease=None)
        same_task = free.none()
        if self.by_task and after and after.task_id:
            same_task = free.filter(task_type=after.task_type, task_id=after.task_id)
        return (
            own.order_by("-first_trace__lease__until").first()
            or same_task.first()
            or free.first()
            or waiting.filter(first_trace__lease__until__lte=timezone.now()).first()
        )

    def _reviews(self) -> QuerySet[Review]:
        return project_reviews(self.project)

    def _passes(self) -> QuerySet[Review]:
        """The reviews that pass a run, unless a final or a later one says that it failed."""
        failures = self._reviews().filter(
            outcome=Outcome.FAILURE, trace__run=OuterRef("trace__run")
        )
        stronger = failures.filter(Q(is_final=True) | Q(created_at__gt=OuterRef("created_at")))
        return self._reviews().filter(Q(is_final=True) | ~Exists(stronger), outcome=Outcome.SUCCESS)

    def _done(self) -> Q:
        def having(reviews: QuerySet[Review]) -> Q:
            return Q(pk__in=reviews.values("trace__run"))

        if self.mode == Mode.GRADE:
            by_api = Q(first_trace__outcome__isnull=False)
            return having(self._reviews().filter(outcome__isnull=False)) | by_api
        if self.mode == Mode.SECOND:
            own = self._reviews().filter(reviewer=self.user.get_username())
            return having(own.filter(IS_COMPLETE))
        return Q(reviewed=True) | having(self._passes())

    def _skipped(self) -> Q:
        skips = Skip.objects.filter(user=self.user, trace__run__isnull=False)
        return Q(pk__in=skips.values("trace__run"))
