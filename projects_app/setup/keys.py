"""The card of keys on the Set-up page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from traces_app.access.gates import Role, project_action
from traces_app.access.keys import create_key, live_keys, revoke_keys
from traces_app.access.roles import Scope
from traces_app.models import ApiKey, Project


class KeyForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=80, required=False)
    scope = forms.ChoiceField(choices=[(scope.value, scope.description) for scope in Scope])


def keys_of(project: Project) -> QuerySet[ApiKey]:
    return live_keys().filter(project=project).select_related("created_by")


@project_action(Role.ADMIN)
@never_cache
def create(request: Any, project: Project) -> HttpResponse:
    form, secret = KeyForm(request.POST), None
    if form.is_valid():
        form, secret = KeyForm(), create_key(project, **form.cleaned_data, created_by=request.user)
    context = {"form": form, "secret": secret, "keys": keys_of(project)}
    return render(request, "projects_app/setup/keys.html", context)


@project_action(Role.ADMIN)
def revoke(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    revoke_keys(project.keys.filter(pk=pk))
    messages.success(request, "That key no longer works.")
    return redirect("setup", project=project.name)
