"""Adds and lists channels, for the command, the page and the API. No answer holds a URL."""

from dataclasses import dataclass
from datetime import datetime

from django.core.exceptions import ValidationError

from issues_app.models import Channel
from issues_app.notifying.sending import service_of
from traces_app.models import Project
from traces_app.text import storable

MAX_NAME_LENGTH = 60
MAX_URL_LENGTH = 2000
URL_HELP = "An Apprise URL, such as slack://…, mailtos://… or jsons://example.com/hook."


@dataclass(frozen=True, slots=True)
class ChannelStatus:
    id: int
    name: str
    service: str
    last_sent_at: datetime | None
    waiting: int  # messages that are still to be sent
    error: str | None  # why its latest message has not arrived


def add_channel(project: Project, name: str, url: str) -> Channel:
    """Raises `ValidationError`, by field."""
    name, url = " ".join(storable(name).split()), storable(url).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or "://" in name:
        problem = f"A name has 1 to {MAX_NAME_LENGTH} characters, and is not the URL."
        raise ValidationError({"name": problem})
    service = service_of(url) if len(url) <= MAX_URL_LENGTH else None
    if service is None:
        raise ValidationError({"url": f"Apprise cannot use this URL. {URL_HELP}"})
    fields = {"url": url, "service": service}
    channel, is_new = project.channels.get_or_create(name=name, defaults=fields)
    if not is_new:
        raise ValidationError({"name": "Another channel has this name. Remove that one first."})
    return channel


def channels_of(project: Project) -> list[ChannelStatus]:
    return [status_of(channel) for channel in project.channels.all()]


def status_of(channel: Channel) -> ChannelStatus:
    deliveries = channel.deliveries.all()
    last_sent = deliveries.exclude(sent_at=None).order_by("sent_at").last()
    last_tried = deliveries.filter(attempts__gt=0).first()
    return ChannelStatus(
        channel.pk,
        channel.name,
        channel.service,
        last_sent.sent_at if last_sent else None,
        deliveries.exclude(due_at=None).count(),
        last_tried.error if last_tried else None,
    )
