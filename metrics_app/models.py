"""Rollups: sums of runs by label and by time. They are derived, so backups leave them out."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from traces_app.models import Project


class RollupRow(models.Model):
    """The sums of one UTC hour or day, for one combination of labels and keys.

    Its labels and time are named as a run's are, so that one filter or expression fits both.
    """

    # The job's lock keeps the project from being deleted, so no row needs checking.
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    is_day = models.BooleanField()
    has_times = models.BooleanField()
    occurred_at = models.DateTimeField()  # the start of the period
    rollup = models.TextField()  # the name of a `Rollup`, which says what the arrays hold
    task_type = models.TextField()
    variant = models.TextField(null=True)
    environment = models.TextField(null=True)
    model = models.TextField(null=True)
    keys = ArrayField(models.TextField(null=True))
    sums = ArrayField(models.BigIntegerField())
    bins = ArrayField(models.BigIntegerField(), null=True)  # of a histogram; `sums` are its counts
    result = models.JSONField(null=True)  # of a `PairRollup`

    class Meta:
        indexes = [
            models.Index(fields=["project", "rollup", "is_day", "occurred_at"], name="rollup_row")
        ]


class RolledProject(models.Model):
    """A project whose rollups are right for every hour that is not a `ChangedHour`."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    version = models.IntegerField()
    busy_days = ArrayField(models.DateTimeField(), default=list)  # only these have hourly rows
    # The rollups of their tasks await recomputing, although the marks of their hours have gone.
    stale_task_types = ArrayField(models.TextField(), default=list)
    tasks_wait_until = models.DateTimeField(null=True)  # before they are recomputed again


class ChangedHour(models.Model):
    """Triggers on the runs add these rows. Nothing is unique, so writers wait for nobody."""

    # No constraint, because deleting a project can delete runs, which adds rows here.
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    hour = models.DateTimeField()
    changed_at = models.DateTimeField()
    task_type = models.TextField(null=True)  # if the run has a task id

    class Meta:
        indexes = [models.Index(fields=["project", "hour"], name="changed_hour")]
