"""Reviews, and the causes that they name."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from traces_app.models.projects import Project
from traces_app.models.traces import Trace
from traces_app.vocabulary import CauseGroup, Outcome, choices

__all__ = ["Cause", "Review"]


class Cause(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="causes")
    key = models.SlugField(max_length=64)
    name = models.CharField(max_length=100)
    group = models.TextField(choices=choices(CauseGroup))
    archived = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_cause_per_key")]


class Review(models.Model):
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="reviews")
    reviewer = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    origin_anchor = models.TextField(null=True)
    cause = models.ForeignKey(Cause, models.RESTRICT, null=True, related_name="reviews")
    contributing_anchors = ArrayField(models.TextField(), default=list)
    note = models.TextField(default="", blank=True)
    outcome = models.TextField(choices=choices(Outcome), null=True)
    overruled = models.JSONField(default=list)  # [{"kind", "anchor"}]
    is_final = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    replaced_at = models.DateTimeField(null=True)  # null on a reviewer's current version
