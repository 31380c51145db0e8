"""What an import has to keep for later."""

from django.db import models
from django.db.models.functions import Now

from traces_app.models import Project


class WaitingEntry(models.Model):
    """A verdict or a label from a file, until the run that it names has been found."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)  # of the entry, which is kept once
    entry = models.JSONField()
    place = models.JSONField()

    # Copied from the entry, so that one query finds those whose run has come.
    trace_id = models.CharField(max_length=32, db_collation="C", null=True)
    conversation = models.TextField(null=True)
    task_id = models.TextField(null=True)

    created_at = models.DateTimeField(db_default=Now())
    import_ended = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_waiting_entry_each")
        ]
