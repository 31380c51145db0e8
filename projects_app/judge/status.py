"""What the settings page and the API both show about a project's judge."""

from typing import Any

from django.conf import settings
from django.db.models import F

from metrics_app.judge.budget import spending_today
from metrics_app.judge.choosing import chosen_runs
from metrics_app.judge.settings import is_configured, is_on, judge_host, settings_of
from traces_app.models import JudgeFailure, Project

CHOICES = ("runs", "percent", "daily_runs", "daily_tokens", "success_criteria")
_LISTED_DAYS = 30
_LISTED_FAILURES = 10


def judge_status(project: Project) -> dict[str, Any]:
    options, enabled = settings_of(project), is_on(project)
    failures = JudgeFailure.objects.filter(trace__project=project).order_by("-failed_at")
    return {
        "configured": is_configured(),
        "host": judge_host() or None,
        "model": settings.JUDGE_MODEL or None,
        "enabled": enabled,
        "address_changed": is_configured() and bool(options.approved_address) and not enabled,
        **{name: getattr(options, name) for name in CHOICES},
        "waiting_runs": chosen_runs(project, options).count(),
        "today": spending_today(project),
        "spending": project.judge_spending.order_by("-day")[:_LISTED_DAYS],
        "failures": failures.annotate(run_id=F("trace__trace_id"))[:_LISTED_FAILURES],
    }
