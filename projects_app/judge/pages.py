"""The page on which an admin sees what the judge would be sent, and turns it on."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods

from metrics_app.judge.asking import prompt_for
from metrics_app.judge.budget import spending_today
from metrics_app.judge.choosing import LATEST_RUNS
from metrics_app.judge.errors import JudgeError, JudgeOffError
from metrics_app.judge.requesting import request_opinion
from metrics_app.judge.settings import address_digest, change_settings, is_configured
from projects_app.forms import posted
from projects_app.judge.forms import CriteriaForm, JudgeForm
from projects_app.judge.status import judge_status
from projects_app.settings import bounds
from projects_app.settings.rows import Rows
from traces_app.access.gates import Role, project_action, project_page
from traces_app.entries.entering import runs_named, why_no_run
from traces_app.models import Project, Run

_RUNS_TRIED_FOR_PREVIEW = 5
_LISTED_TASK_TYPES = 200


@project_page(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def judge_settings(request: HttpRequest, project: Project) -> HttpResponse:
    if "turn_off" in request.POST:
        change_settings(project, enabled=False)
        messages.success(request, "The judge is off. Its opinions are kept.")
        return redirect("settings_judge", project=project.name)
    status = judge_status(project)
    form = JudgeForm(posted(request), initial=status)
    saved = [{"task_type": name, "text": text} for name, text in status["success_criteria"].items()]
    rows = Rows(CriteriaForm, posted(request), saved, bounds.MAX_RULES)
    if form.is_valid() and rows.is_valid() and rows.are_unique("task_type"):
        criteria = {row["task_type"]: row["text"] for row in rows.cleaned_data}
        _save(request, project, form.cleaned_data | {"success_criteria": criteria})
        return redirect("settings_judge", project=project.name)
    task_types = project.runs.order_by("task_type").values_list("task_type", flat=True).distinct()
    context = {
        "judge": status,
        "address": address_digest(),
        "form": form,
        "rows": rows,
        "task_types": task_types[:_LISTED_TASK_TYPES],
        "latest_runs": LATEST_RUNS,
    }
    return render(request, "projects_app/settings/judge.html", context | _preview(project))


@project_action(Role.REVIEWER)
def ask_judge(request: HttpRequest, project: Project, trace_id: str) -> HttpResponse:
    run = runs_named(project, trace_id).first()
    if run is None:
        raise Http404(why_no_run(project, trace_id))
    try:
        request_opinion(run)
    except JudgeOffError as error:
        messages.error(request, str(error))
    else:
        if spending_today(project).limit_reached:
            messages.warning(request, "Today's limit is reached. The judge is asked tomorrow.")
    back = request.POST.get("back", "")
    if back.startswith("/") and url_has_allowed_host_and_scheme(back, None):
        return redirect(back)
    return redirect("run", project=project.name, trace_id=run.trace_id)


def _save(request: HttpRequest, project: Project, values: dict[str, Any]) -> None:
    """The button that turns the judge on carries a digest of the address that its page showed."""
    shown_address = request.POST.get("turn_on")
    agreed = is_configured() and shown_address == address_digest()
    change_settings(project, enabled=agreed or None, **values)
    if shown_address and not agreed:
        messages.error(request, "Saved, but not turned on: the judge's address has changed.")
    else:
        messages.success(request, "Saved. The judge is on." if agreed else "Saved.")


def _preview(project: Project) -> dict[str, Any]:
    """The prompt for the latest run that has one, or else why there is none."""
    problem = "This project has no runs yet."
    for run in project.runs.all()[:_RUNS_TRIED_FOR_PREVIEW]:
        try:
            return {"run": run, "prompt": prompt_for(run)}
        except (JudgeError, Run.DoesNotExist) as error:
            problem = str(error)
    return {"no_prompt": problem}
