"""Which rollups to recompute now. What is still changing waits, since it would change again."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Max, Min, Q
from django.db.models.functions import Now

from metrics_app.figures.rollups.coverage import HOUR, day_of, during
from metrics_app.models import ChangedHour, RolledProject
from traces_app.filtering.across_runs import HAS_TASK
from traces_app.models import Project

QUIET_TIME = timedelta(seconds=10)
_LONGEST_WAIT = timedelta(minutes=10)
# Each of these is about a second's work.
_FEW_DAYS = 3
_FEW_RUNS = 3000


@dataclass(frozen=True)
class Due:
    project: Project
    hours: dict[datetime, list[datetime]]  # by day, the latest first
    task_types: list[str]

    def is_little(self) -> bool:
        if len(self.hours) > _FEW_DAYS:
            return False
        to_read = Q(HAS_TASK, task_type__in=self.task_types)
        if self.hours:
            to_read |= during((hour, hour + HOUR) for day in self.hours.values() for hour in day)
        return not self.project.runs.filter(to_read).order_by()[_FEW_RUNS:].exists()


def due_in(project: Project) -> Due:
    is_busy = has_backlog(project)
    marks = ChangedHour.objects.filter(project=project)
    is_overdue = Q(earliest__lte=Now() - _LONGEST_WAIT)
    is_due = is_overdue | Q(latest__lte=Now() - QUIET_TIME)
    if not is_busy:
        is_due |= Q(hour__lte=Now() - 2 * HOUR)
    by_hour = marks.values("hour").alias(earliest=Min("changed_at"), latest=Max("changed_at"))
    due = list(by_hour.filter(is_due).order_by("-hour").values_list("hour", flat=True))
    hours = defaultdict(list)
    for hour in due:
        hours[day_of(hour)].append(hour)

    types = marks.exclude(task_type=None).values_list("task_type", flat=True).distinct()
    rolled = RolledProject.objects.filter(project=project)
    task_types = set(types).union(*rolled.values_list("stale_task_types", flat=True))
    if not by_hour.filter(is_overdue).exists():
        must_wait = is_busy or rolled.filter(tasks_wait_until__gt=Now()).exists()
        task_types = set() if must_wait else task_types - set(types.exclude(hour__in=due))
    return Due(project, hours, sorted(filter(None, task_types)))


def has_backlog(project: Project) -> bool:
    return project.traces.filter(due_at__lte=Now()).exists()
