"""Where a project's notifications go, and each message to each of those places."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from issues_app.models.alerts import Alert
from traces_app.models import Project

__all__ = ["Channel", "Delivery"]


class Channel(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="channels", db_index=False)
    name = models.TextField()
    service = models.TextField()  # such as Slack
    url = models.TextField()  # a secret: never show, log or export it

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_channel_per_name")
        ]

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    """Its text is written when it is sent, so it keeps nothing of a run that is deleted."""

    class Kind(models.TextChoices):
        ALERT = "alert"
        ALL_CLEAR = "all_clear", "All-clear"
        ISSUES = "issues", "News of issues"
        TEST = "test"

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    kind = models.TextField(choices=Kind.choices)
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    issue_events = ArrayField(models.BigIntegerField(), default=list)

    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now)  # null once sent or given up
    attempts = models.IntegerField(default=0)
    error = models.TextField(null=True)  # of the latest attempt
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["alert", "channel", "kind"], name="one_message_each")
        ]

    @property
    def state(self) -> str:
        if self.due_at:
            return "retrying" if self.attempts else "waiting"
        return "sent" if self.sent_at else "failed"
