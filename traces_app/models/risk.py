"""What a project's risk depends on besides the run itself. Background jobs keep it up to date."""

from django.db import models

from traces_app.models.projects import Project

__all__ = ["RiskModel"]


class RiskModel(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    usual_steps = models.JSONField(default=dict)  # the median of each task type

    weights = models.JSONField(null=True)  # null while the plain risk is in use
    weights_checksum = models.BigIntegerField(default=0)
    opinion_weights = models.JSONField(default=dict)  # see `metrics_app.risk.opinions`

    # The latest attempt to learn: what it learned from, and what cross-validation said.
    learned_at = models.DateTimeField(null=True)
    grades = models.IntegerField(default=0)
    failures = models.IntegerField(default=0)
    newest_graded_run = models.BigIntegerField(default=0)
    settings_checksum = models.BigIntegerField(default=0)  # 0 makes it learn again
    plain_auroc = models.FloatField(null=True)
    learned_auroc = models.FloatField(null=True)
