"""Runs with and without a problem, and a way to get them into their issues."""

from datetime import timedelta
from itertools import count

from django.utils import timezone

from issues_app.issues.jobs import group_issues
from metrics_app.analysis import drain
from tests.cast import Script, record

_numbers = count(1000)


def group(project, *scripts):
    """Record the scripts, group whatever has changed, and give the project's issues."""
    if scripts:
        record(project, *scripts)
    drain(project)
    group_issues(project)
    return list(project.issues.filter(merged_into=None))


def failing(error="The card of order {} has expired", tool="pay", **task):
    number = next(_numbers)
    script = Script(**{"type": "refund", "outcome": "failure"} | task)
    return script.call(tool, {"n": 1}, error=error.format(number)).say("Sorry, that failed.")


def working(tool="pay", **task):
    return Script(**{"type": "refund", "outcome": "success"} | task).call(tool).say("Done.")


def several(number, make=failing, **options):
    return [make(**options) for _ in range(number)]


def soon(minutes=1):
    """After whatever the test has resolved so far."""
    return timezone.now() + timedelta(minutes=minutes)


def run_of(project, script):
    return project.runs.get(trace_id=script.trace_id)


def trace_ids(issue):
    return set(issue.issue_runs.values_list("run__trace_id", flat=True))
