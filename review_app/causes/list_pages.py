"""The page on which a team edits its list of causes."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from review_app.causes import editing
from review_app.causes.pages import render_tab
from review_app.reviews.forms import CauseForm, problems_of
from review_app.reviews.panel import cause_groups
from traces_app.access.gates import Role, project_action, project_page
from traces_app.entries.causes import GROUP_NAMES, project_causes
from traces_app.filtering.selection import Selection, page_url, scope_query
from traces_app.models import Cause, Project


@project_page(Role.VIEWER)
@require_safe
def cause_list(request: Any, project: Project) -> HttpResponse:
    causes = editing.listed_causes(project)
    context = {
        "cause_groups": cause_groups(causes),
        "archived": [cause for cause in causes if cause.archived],
        "group_names": GROUP_NAMES,
        "group_help": CauseForm.base_fields["group"].help_text,
        "editing": next((each for each in causes if each.key == request.GET.get("edit")), None),
        "tab_query": scope_query(request.GET),
    }
    return render_tab(request, Selection(project), "list", context)


def change(view: Callable[..., str]) -> Callable[..., Any]:
    """Declares a POST view that gets the cause (or else the project) and returns a message."""

    @project_action(Role.REVIEWER)
    @wraps(view)
    def changing(request: Any, project: Project, key: str | None = None) -> HttpResponse:
        try:
            messages.success(request, view(request, _cause(project, key) if key else project))
        except ValidationError as error:
            messages.error(request, error.message)
        return redirect(page_url(project, "cause_list", scope_query(request.GET)))

    return changing


@change
def add(request: Any, project: Project) -> str:
    return f"Added “{editing.create_cause(project, **_posted_fields(request)).name}”."


@change
def edit(request: Any, cause: Cause) -> str:
    """Saves only the fields that were edited, so that an old form undoes nobody's change."""
    posted = _posted_fields(request).items()
    edited = {name: value for name, value in posted if value != request.POST.get(f"was_{name}")}
    saved = editing.change_cause(request.project, cause.key, **edited)
    return f"Saved “{saved.name}”.{_effect_on_metric(cause, saved)}"


@change
def archive(request: Any, cause: Cause) -> str:
    editing.change_cause(request.project, cause.key, archived=True)
    return f"Archived “{cause.name}”. Existing reviews keep it, but it cannot be chosen any more."


@change
def restore(request: Any, cause: Cause) -> str:
    editing.change_cause(request.project, cause.key, archived=False)
    return f"Restored “{cause.name}”."


@change
def merge(request: Any, cause: Cause) -> str:
    target = editing.merge_cause(request.project, cause.key, request.POST.get("into", ""))
    return f"Merged “{cause.name}” into “{target.name}”.{_effect_on_metric(cause, target)}"


def _effect_on_metric(before: Cause, after: Cause) -> str:
    if editing.marks_wrong_choice(before) == editing.marks_wrong_choice(after):
        return ""
    counts = "count" if editing.marks_wrong_choice(after) else "stop counting"
    return f" The origins of its reviews {counts} as wrong choices in the Action selection metric."


def _cause(project: Project, key: str) -> Cause:
    for cause in project_causes(project):
        if cause.key == key:
            return cause
    raise Http404("This project has no such cause.")


def _posted_fields(request: Any) -> dict[str, Any]:
    form = CauseForm(request.POST)
    if not form.is_valid():
        raise ValidationError(problems_of(form))
    return form.cleaned_data
