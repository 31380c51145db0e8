"""Decides which messages are due, and stores a delivery for each. Nothing here sends."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from issues_app.models import Alert, Channel, Delivery
from traces_app.jobs.requesting import request_job
from traces_app.models import IssueEvent, Project


def announce(alert: Alert) -> None:
    """Only the first alert of an incident is sent. Its message tells of the others."""
    if alert.is_news and not alert.follows_id:
        channels = alert.project.channels.all()
        kind = Delivery.Kind.ALERT
        _queue(alert.project, [Delivery(channel=each, kind=kind, alert=alert) for each in channels])


def end(alert: Alert, ending: Alert.Ending) -> None:
    alert.ended_at, alert.ending = timezone.now(), ending
    alert.save(update_fields=["ended_at", "ending"])
    announce_end(alert)


def announce_end(alert: Alert) -> None:
    """Once its whole incident is over, the channels that heard of it get one all-clear."""
    first = alert.follows or alert
    if not incident_of(first).filter(ended_at=None).exists():
        told = first.deliveries.filter(kind=Delivery.Kind.ALERT).values("channel")
        kind = Delivery.Kind.ALL_CLEAR
        cleared = first.deliveries.filter(kind=kind).values("channel")
        channels = Channel.objects.filter(pk__in=told).exclude(pk__in=cleared)
        _queue(alert.project, [Delivery(channel=each, kind=kind, alert=first) for each in channels])


def incident_of(first: Alert) -> QuerySet[Alert]:
    return Alert.objects.filter(Q(pk=first.pk) | Q(follows=first)).order_by("pk")


@transaction.atomic
def announce_issues(project: Project) -> None:
    """The issues that are new or have regressed since the last call share one message."""
    news = IssueEvent.objects.filter(issue__project=project, fresh=True, notified=False)
    if events := list(news.values_list("pk", flat=True)):
        IssueEvent.objects.filter(pk__in=events).update(notified=True)
        channels, kind = project.channels.all(), Delivery.Kind.ISSUES
        _queue(project, [Delivery(channel=to, kind=kind, issue_events=events) for to in channels])


@transaction.atomic
def queue_test(channel: Channel) -> None:
    _queue(channel.project, [Delivery(channel=channel, kind=Delivery.Kind.TEST)])


def _queue(project: Project, deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)
        request_job(project, "deliver")
