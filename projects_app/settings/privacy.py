"""The page for redaction, retention and deleting the project."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from projects_app.forms import LinesField
from projects_app.settings.erasing import ATTRIBUTE_HINT, ATTRIBUTE_PATTERN, erase, traces_to_erase
from projects_app.settings.saving import save_columns
from traces_app.access.gates import Role, project_action, project_page
from traces_app.database.deletion import (
    MAX_RETENTION_DAYS,
    amount_of,
    count_expired,
    delete_project,
)
from traces_app.database.usage import usage
from traces_app.models import Project
from traces_app.redaction.patterns import check_patterns
from traces_app.redaction.text import TextRedactor


class RedactionForm(forms.Form):
    redact_secrets = forms.BooleanField(
        label="Replace common secrets, such as API keys, tokens and passwords", required=False
    )
    redaction_patterns = LinesField(
        label="Your own patterns",
        required=False,
        help_text="One regular expression on each line, in RE2 syntax. With a group "
        "(?P<secret>…), only that part is replaced.",
    )
    keep_content = forms.BooleanField(
        label="Store prompts, answers, arguments, results and score comments",
        required=False,
        help_text="Without them, runs keep their steps, errors and tokens, but much less can be "
        "judged or reviewed. Errors that tools return as text are missed.",
    )
    sample = forms.CharField(
        label="Try it on some text",
        max_length=10_000,
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono"}),
    )

    def clean_redaction_patterns(self) -> list[str]:
        patterns = list(self.cleaned_data["redaction_patterns"])
        check_patterns(patterns)
        return patterns


class RetentionForm(forms.Form):
    retention_days = forms.IntegerField(
        label="Delete a run this many days after its last span arrived",
        min_value=1,
        max_value=MAX_RETENTION_DAYS,
        required=False,
        widget=forms.NumberInput({"placeholder": "Never"}),
    )
    retain_reviewed = forms.BooleanField(label="Never delete reviewed runs", required=False)


class ErasureForm(forms.Form):
    attribute = forms.RegexField(
        ATTRIBUTE_PATTERN,
        label="An attribute and its value",
        error_messages={"invalid": ATTRIBUTE_HINT},
        widget=forms.TextInput({"placeholder": "user.id=1042", "autocomplete": "off"}),
    )


def _page(request: HttpRequest, project: Project, **shown: Any) -> HttpResponse:
    stored = vars(project)
    unbound = {
        "redaction": RedactionForm(initial=stored),
        "retention": RetentionForm(initial=stored),
        "erasure": ErasureForm(),
    }
    return render(
        request, "projects_app/settings/privacy.html", unbound | shown | {"usage": usage(project)}
    )


def _saved(request: HttpRequest, project: Project, message: str, **values: Any) -> HttpResponse:
    save_columns(project, **values)
    messages.success(request, message)
    return redirect("settings_privacy", project=project.name)


@project_page(Role.ADMIN)
@require_safe
def privacy(request: HttpRequest, project: Project) -> HttpResponse:
    return _page(request, project)


@project_action(Role.ADMIN)
def redaction(request: HttpRequest, project: Project) -> HttpResponse:
    form = RedactionForm(request.POST)
    if not form.is_valid():
        return _page(request, project, redaction=form)
    values = form.cleaned_data
    sample = values.pop("sample")
    if "try" not in request.POST:
        return _saved(request, project, "Saved. It applies to new data.", **values)
    # Not the project's key: its markers would let a guess at a stored secret be checked here.
    redactor = TextRedactor(
        b"sample", secrets=values["redact_secrets"], patterns=values["redaction_patterns"]
    )
    return _page(request, project, redaction=form, redacted=redactor.redact(sample))


@project_action(Role.ADMIN)
def retention(request: HttpRequest, project: Project) -> HttpResponse:
    """A limit that would delete something is saved only after its dry run has been shown."""
    form = RetentionForm(request.POST)
    if not form.is_valid():
        return _page(request, project, retention=form)
    proposed = copy(project)
    vars(proposed).update(form.cleaned_data)
    expired = count_expired(proposed)
    proposal = f"{proposed.retention_days}/{proposed.retain_reviewed}"
    unconfirmed = expired.traces and request.POST.get("confirmed") != proposal
    if "dry_run" in request.POST or unconfirmed:
        return _page(request, project, retention=form, expired=expired, proposal=proposal)
    return _saved(request, project, "Saved. The limit is applied every hour.", **form.cleaned_data)


@project_action(Role.ADMIN)
def erasure(request: HttpRequest, project: Project) -> HttpResponse:
    """Runs are deleted only after their number has been shown."""
    form = ErasureForm(request.POST)
    if not form.is_valid():
        return _page(request, project, erasure=form)
    attribute = form.cleaned_data["attribute"]
    traces = traces_to_erase(project, attribute)
    if request.POST.get("confirmed") != attribute:
        return _page(request, project, erasure=form, to_erase=amount_of(traces))
    messages.success(request, f"Deleted {erase(project, traces)}.")
    return redirect("settings_privacy", project=project.name)


@project_action(Role.ADMIN)
def blind_reviews(request: HttpRequest, project: Project) -> HttpResponse:
    return _saved(request, project, "Saved.", hide_other_reviews="hide" in request.POST)


@project_action(Role.ADMIN)
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    if request.POST.get("name") != project.name:
        messages.error(request, "Nothing was deleted: that is not the project's name.")
        return redirect("settings_privacy", project=project.name)
    messages.success(request, f"Deleted {project.name}: {delete_project(project)}.")
    return redirect("projects")
