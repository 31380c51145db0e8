"""The pages that list, rename and merge task types, and give one a reference and a minimum."""

import json
import re
from dataclasses import replace
from typing import Any

import msgspec
from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Func, TextField
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from rest_framework.exceptions import APIException

from metrics_app.task_types import proposals
from projects_app.forms import posted
from projects_app.settings import bounds
from projects_app.settings.saving import save
from projects_app.settings.serializers import TaskTypeSettingsSerializer
from traces_app.access.gates import Role, project_action, project_page
from traces_app.models import Project
from traces_app.project_settings import ExpectedAction, ProjectSettings, TaskTypeSettings
from traces_app.text import LABEL_LENGTH, storable
from traces_app.web.api import in_words
from traces_app.web.json_input import check_depth

_PAGE_SIZE = 50
_SEPARATOR = re.compile(r"[\n\r,;，、]")


class ReferenceField(forms.CharField):
    """Tool names between line breaks or commas, or the JSON that `task.expected_actions` takes."""

    widget = forms.Textarea({"rows": 6, "class": "mono", "placeholder": "get_order\nissue_refund"})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, tuple):
            return value
        if value and all(map(_is_just_a_name, value)):
            return "\n".join(action.name for action in value)
        actions = msgspec.to_builtins(value)
        given = [{key: part for key, part in each.items() if part is not None} for each in actions]
        return json.dumps(given, indent=2, ensure_ascii=False)

    def clean(self, value: Any) -> tuple[ExpectedAction, ...] | None:
        text = super().clean(value)
        if not text:
            return None
        try:
            is_json = text.startswith(("[", "{"))
            actions = (
                json.loads(text) if is_json else list(filter(str.strip, _SEPARATOR.split(text)))
            )
            check_depth(actions)
            checked = TaskTypeSettingsSerializer().run_validation({"expected_actions": actions})
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"That is not valid JSON: {error}") from None
        except APIException as error:
            raise forms.ValidationError(in_words(error.detail)) from None
        return msgspec.convert(checked, TaskTypeSettings).expected_actions


def _is_just_a_name(action: ExpectedAction) -> bool:
    return action == ExpectedAction(action.name) and not _SEPARATOR.search(action.name)


class TaskTypeForm(forms.Form):
    name = forms.CharField(
        max_length=LABEL_LENGTH,
        widget=forms.TextInput({"list": "task-types"}),
        help_text="To merge this type into another, enter that type's name. The other type's "
        "settings then apply.",
    )
    expected_actions = ReferenceField(
        label="Expected actions",
        required=False,
        help_text="The tools that a run must call, in any order. Separate them with commas or "
        'lines, or give a JSON list of {"name", "arguments"}. [] means: change nothing.',
    )
    min_steps = forms.IntegerField(
        label="Fewest steps needed",
        min_value=1,
        max_value=bounds.MAX_STEPS,
        required=False,
        help_text="For step efficiency. Left empty, it is learned from successful runs.",
    )


def _by_size(project: Project) -> Any:
    return (
        project.runs.values("task_type").annotate(runs=Count("pk")).order_by("-runs", "task_type")
    )


@project_page(Role.VIEWER)
@require_safe
def task_types(request: HttpRequest, project: Project) -> HttpResponse:
    settings, query = project.settings, storable(request.GET.get("q", "")).strip()
    found = _by_size(project).filter(task_type__icontains=query)
    page = Paginator(found, _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "query": query,
        "types": [row | {"own": settings.task_types.get(row["task_type"])} for row in page],
        "renames": sorted(settings.renamed_types.items()),
        "is_analysing": project.traces.filter(due_at__isnull=False, can_wait=True).exists(),
        **_proposals(project),
    }
    return render(request, "projects_app/settings/task_types.html", context)


def _proposals(project: Project) -> dict[str, Any]:
    proposed = proposals.with_examples(project, proposals.waiting_proposals(project))
    accepted = proposals.with_examples(project, proposals.accepted_proposals(project))
    return {
        "proposed": proposed,
        "accepted": accepted,
        "type_names": sorted({each.name for each in [*proposed, *accepted]}),
        "needing_a_type": proposals.runs_needing_a_type(project).count(),
        "is_searching": proposals.is_searching(project),
    }


@project_page(Role.ADMIN)
def task_type(request: HttpRequest, project: Project) -> HttpResponse:
    old = storable(request.GET.get("task_type", ""))
    if not 0 < len(old) <= LABEL_LENGTH:
        raise Http404("Name a task type.")
    own = project.settings.task_types.get(old, TaskTypeSettings())
    initial = {"name": old, "expected_actions": own.expected_actions, "min_steps": own.min_steps}
    form = TaskTypeForm(posted(request), initial=initial)
    if form.is_valid():
        shown_as = project.settings.renamed_types.get(form.cleaned_data["name"], old)
        if shown_as != old:
            form.add_error("name", f"That name is itself shown as {shown_as}. Undo that first.")
    if not form.is_valid():
        context = {"form": form, "name": old, "others": _by_size(project)[:_PAGE_SIZE]}
        return render(request, "projects_app/settings/task_type.html", context)

    new = form.cleaned_data.pop("name")
    merging = project.runs.filter(task_type=new).exists()

    def change(settings: ProjectSettings) -> ProjectSettings:
        own = TaskTypeSettings(**form.cleaned_data)
        return _edit(settings, old, new, own, merging=merging)

    response = save(request, project, change, then="settings_task_types")
    _warn_of_unseen_tools(request, project, form.cleaned_data["expected_actions"] or ())
    return response


def _warn_of_unseen_tools(
    request: HttpRequest, project: Project, actions: tuple[ExpectedAction, ...]
) -> None:
    names = dict.fromkeys(action.name for action in actions)
    called = _names_called(project) if names else set()
    if unseen := ", ".join(f"“{name}”" for name in names if name not in called):
        messages.warning(
            request,
            f"No run in this project has called {unseen}. Check the spelling: "
            "a run that lacks an expected action gets a finding.",
        )


def _names_called(project: Project) -> set[str]:
    """All that a reference can name: tools, a shell with or without its program, and agents."""
    both = Func("tools", "agents", function="array_cat")
    name = Func(both, function="unnest", output_field=TextField())
    names = set(project.runs.order_by().values_list(name, flat=True).distinct())
    return names | {re.split("[: ]", each)[0] for each in names}


@project_action(Role.ADMIN)
def undo(request: HttpRequest, project: Project) -> HttpResponse:
    sent = request.POST.get("sent", "")
    return save(request, project, lambda old: _undo_rename(old, sent), then="settings_task_types")


def _edit(
    settings: ProjectSettings, old: str, new: str, own: TaskTypeSettings, *, merging: bool
) -> ProjectSettings:
    """Gives a type its name and its settings. In a merge, the other type's settings apply.

    Each earlier name keeps an entry, which counts again if the rename is undone. It follows later
    edits, unless it came from a merge with settings of its own.
    """
    before = settings.task_types.get(old)
    earlier_names = [sent for sent, shown in settings.renamed_types.items() if shown == old]
    following = [name for name in earlier_names if settings.task_types.get(name) == before]
    task_types = settings.task_types | dict.fromkeys([old, *following], own)
    if not merging:
        task_types[new] = own
    return replace(
        settings,
        renamed_types=_renamed(settings.renamed_types, old, new),
        task_types={name: each for name, each in task_types.items() if each != TaskTypeSettings()},
    )


def _undo_rename(settings: ProjectSettings, sent: str) -> ProjectSettings:
    kept = {name: shown for name, shown in settings.renamed_types.items() if name != sent}
    return replace(settings, renamed_types=kept)


def _renamed(renames: dict[str, str], old: str, new: str) -> dict[str, str]:
    """Maps each sent name directly to the shown one, so that each rename can be undone alone."""
    moved = {sent: new if shown == old else shown for sent, shown in ({old: old} | renames).items()}
    return {sent: shown for sent, shown in moved.items() if sent != shown}
