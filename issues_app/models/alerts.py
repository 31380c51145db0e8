"""Alerts. They hold figures and labels, and never the text of a run."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from issues_app.models.monitors import Monitor
from traces_app.models import Project

__all__ = ["Alert"]


class Alert(models.Model):
    """One occasion on which a monitor found something wrong."""

    class Kind(models.TextChoices):
        CHANGE = "change"
        SILENCE = "silence"
        THRESHOLD = "threshold"

    class Ending(models.TextChoices):
        RECOVERED = "recovered", "It is back to normal."
        ACCEPTED = "accepted", "It has not recovered in two weeks, and is now the baseline."
        WITHDRAWN = "withdrawn", "The stored runs no longer show it."
        RESTARTED = "restarted", "Its monitor was restarted or removed."

    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts")
    kind = models.TextField(choices=Kind.choices)
    monitor = models.ForeignKey(Monitor, models.SET_NULL, null=True, related_name="alerts")
    # The first alert of its incident, if it is a later one. An incident is announced once.
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="followers")

    metric = models.TextField()
    task_type = models.TextField(null=True)
    environment = models.TextField(null=True)
    variant = models.TextField(null=True)  # the release that came with it
    changes = models.JSONField(default=list)  # [{"metric", "before", "after", "runs"}]
    message = models.TextField()
    query = models.TextField(default="")  # of the page that shows it

    since = models.DateTimeField()
    raised_at = models.DateTimeField()  # for a change: the start of the run that proved it
    ended_at = models.DateTimeField(null=True)
    ending = models.TextField(choices=Ending.choices, null=True)

    is_news = models.BooleanField(default=False)  # it came from live runs, so channels hear of it
    confirmed_at = models.DateTimeField(default=timezone.now)  # when it was last seen to hold
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-raised_at", "-id"]

    def __str__(self) -> str:
        return self.message

    @property
    def state(self) -> str:
        return "ended" if self.ended_at else "firing"

    @property
    def path(self) -> str:
        page = {"change": "compare", "silence": "setup", "threshold": "runs"}[self.kind]
        path = reverse(page, kwargs={"project": self.project.name})
        return f"{path}?{self.query}" if self.query else path
