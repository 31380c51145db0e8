"""A team's fixed thresholds, and the derived state of the monitors that need none."""

from django.db import models

from traces_app.models import Project

__all__ = ["Checkpoint", "Monitor", "Watch"]


class Monitor(models.Model):
    """A fixed threshold. Save it through `issues_app.monitors.adding`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="monitors")
    metric = models.TextField()
    min = models.FloatField(null=True)
    max = models.FloatField(null=True)
    query = models.TextField(default="")  # its filters
    window_hours = models.IntegerField()
    min_runs = models.IntegerField()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                name="monitor_has_one_bound",
                condition=models.Q(min__isnull=True) ^ models.Q(max__isnull=True),
            )
        ]


class Watch(models.Model):
    """How far the monitors of a project have got."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # Runs that arrived before this time only set the baselines.
    restarted_at = models.DateTimeField(null=True)
    # Runs changed from this time on, and there are too many of them to read in a worker's turn.
    replay_from = models.DateTimeField(null=True)

    arrivals = models.JSONField(default=dict)  # see `metrics_app.statistics.silence.Arrivals`
    last_trace_pk = models.BigIntegerField(default=0)  # of those in `arrivals`


class Checkpoint(models.Model):
    """The state of the `Watcher` after one run. When a run changes, it goes on from before it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="checkpoints")
    occurred_at = models.DateTimeField()  # of that run
    run_pk = models.BigIntegerField()
    runs = models.BigIntegerField()  # how many it had seen
    state = models.BinaryField()  # MessagePack

    class Meta:
        ordering = ["runs"]
