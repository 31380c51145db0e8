"""Traffic for the monitors: bare runs, one a second, that end just before now."""

from datetime import timedelta

from django.utils import timezone

from issues_app.models import Delivery
from tests.cast import make_runs
from traces_app.database.changes import note_changed_runs
from traces_app.jobs.requesting import request_job
from traces_app.jobs.running import finish_jobs

GOOD = {"calls_judged": 2, "calls_worked": 2, "outcome": "success", "outcome_basis": "attribute"}
BAD = GOOD | {"calls_worked": 1, "outcome": "failure"}


class Traffic:
    def __init__(self, project, ago=timedelta(hours=5)):
        self.project, self.clock = project, timezone.now() - ago
        project.channels.create(name="team", service="JSON", url="")  # so nothing is sent

    def send(self, count, like=GOOD, **columns):
        times = [self.clock + timedelta(seconds=index) for index in range(count)]
        self.clock += timedelta(seconds=count)
        return self.changed(
            make_runs(self.project, [like | columns | {"occurred_at": at} for at in times])
        )

    def changed(self, runs):
        note_changed_runs(self.project, [run.occurred_at for run in runs])
        self.watch()
        return runs

    def watch(self):
        request_job(self.project, "watch")
        finish_jobs(self.project)
        assert not self.project.jobs.exclude(error=None).values_list("error")

    @property
    def messages(self):
        return list(Delivery.objects.order_by("pk").values_list("kind", flat=True))
