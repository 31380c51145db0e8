"""The page that maps a project's own attributes onto labels, and its rules for task types."""

from dataclasses import asdict, replace
from typing import Any, cast

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from projects_app.forms import posted
from projects_app.settings import bounds
from projects_app.settings.manual_labels import manual_label_counts
from projects_app.settings.preview import LABELS, preview
from projects_app.settings.rows import Rows
from projects_app.settings.saving import save
from projects_app.settings.serializers import RULE_CONDITIONS
from traces_app.access.gates import Role, project_action, project_page
from traces_app.models import Project
from traces_app.project_settings import ProjectSettings, TypeRule
from traces_app.text import LABEL_LENGTH


class RuleForm(forms.Form):
    when = forms.ChoiceField(label="If", choices=RULE_CONDITIONS, initial="called")
    text = forms.CharField(label="Name or words", max_length=LABEL_LENGTH)
    task_type = forms.CharField(label="Then the task type is", max_length=LABEL_LENGTH)


class LabelsForm(forms.Form):
    def __init__(self, data: QueryDict | None, settings: ProjectSettings) -> None:
        initial = cast("dict[str, Any]", settings.attribute_names)
        super().__init__(data, initial=initial, prefix="attribute")
        for name, (words, standard) in LABELS.items():
            box = forms.TextInput({"list": "attributes", "placeholder": standard, "class": "mono"})
            self.fields[name] = forms.CharField(
                label=words, max_length=LABEL_LENGTH, required=False, widget=box
            )
        self.rules = Rows(RuleForm, data, map(asdict, settings.type_rules), bounds.MAX_RULES)

    def is_valid(self) -> bool:
        return super().is_valid() and self.rules.is_valid()

    def apply(self, settings: ProjectSettings) -> ProjectSettings:
        names: Any = {label: name for label, name in self.cleaned_data.items() if name}
        rules = tuple(TypeRule(**rule) for rule in self.rules.cleaned_data)
        return replace(settings, attribute_names=names, type_rules=rules)


@project_page(Role.VIEWER, write_role=Role.ADMIN)
def labels(request: HttpRequest, project: Project) -> HttpResponse:
    form = LabelsForm(posted(request), project.settings)
    if form.is_valid():
        return save(request, project, form.apply, then="settings")
    context = {
        "form": form,
        "preview": preview(project, project.settings),
        "manual_labels": manual_label_counts(project),
    }
    return render(request, "projects_app/settings/labels.html", context)


@project_action(Role.ADMIN)
def preview_labels(request: HttpRequest, project: Project) -> HttpResponse:
    form = LabelsForm(request.POST, project.settings)
    if not form.is_valid():  # a rule is half typed: keep showing the last preview
        return HttpResponse(status=204)
    context = {"preview": preview(project, form.apply(project.settings))}
    return render(request, "projects_app/settings/preview.html", context)
