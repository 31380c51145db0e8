"""The list of a project's checks, and the page on which one is written."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from metrics_app.judge.errors import JudgeOffError
from projects_app.checks.drafts import draft_check
from projects_app.checks.forms import CheckForm
from projects_app.checks.preview import preview
from projects_app.checks.questions import ask_for_preview, preview_question, why_not_asked
from projects_app.checks.saving import check_named, delete_check, save_check
from projects_app.forms import posted
from review_app.runs.place import find_run, number_in
from traces_app.access.gates import Role, project_action, project_page
from traces_app.checks import BadCheckError
from traces_app.filtering.selection import page_url
from traces_app.models import Finding, Project, Run

_RUNS_SEARCHED_FOR_NAMES = 1000


@project_page(Role.VIEWER)
def checks(request: HttpRequest, project: Project) -> HttpResponse:
    broken = Finding.objects.filter(run__project=project, check_name__isnull=False, overruled=False)
    counts = dict(broken.order_by().values_list("check_name").annotate(Count("run", distinct=True)))
    has_question = any(check.question for check in project.settings.checks)
    context = {
        "why_not_asked": why_not_asked(project) if has_question else None,
        "checks": [(check, counts.get(check.name, 0)) for check in project.settings.checks],
        "is_analysing": project.traces.filter(due_at__isnull=False, can_wait=True).exists(),
    }
    return render(request, "projects_app/checks/list.html", context)


@project_page(Role.REVIEWER)
def edit(request: HttpRequest, project: Project) -> HttpResponse:
    """`?name=` edits a stored check, and `?run=&step=` starts from a step."""
    name, example = request.GET.get("name"), _example(request, project)
    initial: dict[str, Any] = {}
    if name:
        initial = check_named(project, name).as_json()
    elif example and request.method == "GET":
        initial = draft_check(example, number_in(request.GET, "step") or example.step_count)
    form = CheckForm(posted(request), initial=initial)
    if form.is_valid():
        try:
            save_check(project, form.check, replacing=name)
        except BadCheckError as error:
            form.add_error(error.field, error.problem)
        else:
            runs = "new runs" if form.check.question else "stored and new runs"
            messages.success(request, f"Saved the check “{form.check.name}”. It applies to {runs}.")
            return redirect(_way_back(request, project))
    latest = project.runs.values_list("task_type", "tools")[:_RUNS_SEARCHED_FOR_NAMES]
    context = {
        "form": form,
        "name": name,
        "way_back": _way_back(request, project),
        "task_types": sorted({task_type for task_type, _ in latest}),
        "tools": sorted({tool for _, tools in latest for tool in tools}),
    }
    return render(request, "projects_app/checks/edit.html", context)


@project_action(Role.REVIEWER)
def preview_check(request: HttpRequest, project: Project) -> HttpResponse:
    form, example = CheckForm(request.POST), _example(request, project)
    context: dict[str, Any] = {"form": form, "example": example}
    if form.is_valid() and form.check.question:
        if "ask" in request.POST:  # not at each keystroke, since asking costs money
            with suppress(JudgeOffError):  # the preview says so
                ask_for_preview(project, form.check, example, retry=True)
        context["preview"] = preview_question(project, form.check, example)
        return render(request, "projects_app/checks/question_preview.html", context)
    if form.is_valid():
        context["preview"] = preview(project, form.check, example)
    return render(request, "projects_app/checks/preview.html", context)


@project_action(Role.REVIEWER)
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    name = request.POST.get("name", "")
    delete_check(project, name)
    messages.success(request, f"Deleted the check “{name}”.")
    return redirect("checks", project=project.name)


def _example(request: HttpRequest, project: Project) -> Run | None:
    return find_run(project, request.GET["run"]) if request.GET.get("run") else None


def _way_back(request: HttpRequest, project: Project) -> str:
    """The page that the reviewer came from, if it is one of this project's."""
    back = request.GET.get("back", "")
    is_ours = back.startswith(page_url(project, "overview"))
    is_safe = is_ours and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return back if is_safe else page_url(project, "checks")
