"""The background job `deliver`. It has a process of its own, so a hung receiver delays no run."""

from datetime import timedelta

from django.db.models import Exists, Min, OuterRef, QuerySet
from django.utils import timezone

from issues_app.models import Delivery
from issues_app.notifying.messages import message_of
from issues_app.notifying.sending import send
from traces_app.models import Project

GIVE_UP_AFTER = timedelta(days=1)
KEPT_FOR = timedelta(days=90)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=15)


def deliver(project: Project) -> timedelta | None:
    """Try each due delivery once. A crash just after sending one sends it again."""
    tried: list[int] = []
    # First attempts go first, so that a dead channel holds up the others as little as possible.
    while delivery := (
        _ready(project)
        .filter(due_at__lte=timezone.now())
        .exclude(pk__in=tried)
        .order_by("attempts", "pk")
        .first()
    ):
        tried.append(delivery.pk)
        _attempt(delivery)
    now = timezone.now()
    _deliveries(project).filter(created_at__lt=now - KEPT_FOR, alert=None).delete()
    next_due = _ready(project).aggregate(at=Min("due_at"))["at"]
    return next_due and next_due - now


def _deliveries(project: Project) -> QuerySet[Delivery]:
    return Delivery.objects.filter(channel__project=project)


def _ready(project: Project) -> QuerySet[Delivery]:
    """An all-clear waits for its alert."""
    unsent = _deliveries(project).exclude(due_at=None)
    earlier = unsent.filter(
        channel=OuterRef("channel"), alert=OuterRef("alert"), pk__lt=OuterRef("pk")
    )
    return unsent.filter(~Exists(earlier)).select_related("channel__project", "alert")


def _attempt(delivery: Delivery) -> None:
    row = Delivery.objects.filter(pk=delivery.pk)  # its channel may be removed meanwhile
    if (message := message_of(delivery)) is None:
        row.delete()
        return
    error, now = send(delivery.channel.url, message), timezone.now()
    is_retried = delivery.kind != Delivery.Kind.TEST and now - delivery.created_at < GIVE_UP_AFTER
    pause = min(_FIRST_PAUSE * 2 ** min(delivery.attempts, 16), _LONGEST_PAUSE)
    row.update(
        attempts=delivery.attempts + 1,
        error=error,
        sent_at=None if error else now,
        due_at=now + pause if error and is_retried else None,
    )
