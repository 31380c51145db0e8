"""Whether a project may use the judge, and what its admins chose."""

from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from metrics_app.judge.errors import JudgeOffError
from traces_app.jobs.requesting import request_job
from traces_app.models import JudgeRequest, JudgeSettings, Project
from traces_app.redaction import redacted

NOT_CONFIGURED = "No judge is configured. Set MISSTEP_JUDGE_URL and MISSTEP_JUDGE_MODEL."


def is_configured() -> bool:
    return bool(settings.JUDGE_URL)


def judge_host() -> str:
    """The only part of the address that is ever shown."""
    return urlsplit(settings.JUDGE_URL).netloc


def address_digest() -> str:
    return sha256(settings.JUDGE_URL.encode()).hexdigest()


def settings_of(project: Project) -> JudgeSettings:
    return JudgeSettings.objects.filter(project=project).first() or JudgeSettings(project=project)


def is_on(project: Project) -> bool:
    """An admin agrees to one address. If the address changes, the judge is off again."""
    return is_configured() and settings_of(project).approved_address == address_digest()


def require_on(project: Project) -> None:
    if not is_configured():
        raise JudgeOffError(NOT_CONFIGURED)
    if not is_on(project):
        raise JudgeOffError("The judge is off. An admin can turn it on in the project's settings.")


@transaction.atomic
def change_settings(project: Project, *, enabled: bool | None = None, **values: Any) -> None:
    """`values` are fields of `JudgeSettings`. Those that are not given keep their value."""
    if enabled and not is_configured():
        raise JudgeOffError(NOT_CONFIGURED)
    if enabled and not is_on(project):
        values |= {"approved_address": address_digest(), "turned_on_at": timezone.now()}
    elif enabled is False:
        values |= {"approved_address": "", "turned_on_at": None}
        JudgeRequest.objects.filter(trace__project=project).delete()
    if criteria := values.get("success_criteria"):
        values["success_criteria"] = {
            redacted(project, task_type): redacted(project, text)
            for task_type, text in criteria.items()
        }
    JudgeSettings.objects.update_or_create(project=project, defaults=values)
    project.judge_spending.filter(limit_reached=True).update(limit_reached=False)
    request_job(project, "check_judge")
