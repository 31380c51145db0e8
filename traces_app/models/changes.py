"""What has changed since the monitors last looked. See `traces_app.database.changes`."""

from django.db import models
from django.db.models.functions import Now

from traces_app.models.projects import Project

__all__ = ["RunChange"]


class RunChange(models.Model):
    """Writers only add these rows, so they never wait for the job that reads and deletes them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="run_changes")
    since = models.DateTimeField(null=True)  # when the earliest changed run started; null for all
    restarts_baselines = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_default=Now())
