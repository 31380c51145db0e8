"""A project's members, their roles, and its open invitations."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from projects_app.accounts.invitations import invite, open_invitations
from projects_app.forms import posted
from traces_app.access.gates import Role, project_action, project_page
from traces_app.access.keys import live_keys, revoke_keys
from traces_app.models import Membership, Project
from traces_app.text import counted, storable
from traces_app.vocabulary import choices
from traces_app.web.addresses import full_address


class InvitationForm(forms.Form):
    note = forms.CharField(label="Who it is for", max_length=80, required=False)
    role = forms.ChoiceField(choices=choices(Role), initial=Role.REVIEWER.value)


@project_page(Role.ADMIN)
@never_cache
def members(request: Any, project: Project) -> HttpResponse:
    form = InvitationForm(posted(request))
    link = None
    if form.is_valid():
        path = invite(project, by=request.user, **form.cleaned_data)
        link, form = full_address(request, path), InvitationForm()
    context = {
        "form": form,
        "link": link,
        "roles": choices(Role),
        "members": project.memberships.select_related("user").order_by("user__username"),
        "invitations": open_invitations(project),
    }
    return render(request, "projects_app/accounts/members.html", context)


@project_page(Role.ADMIN)
@require_http_methods(["GET", "POST"])
def change_member(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    """Changes a role or removes the member. A GET shows what removing them would affect."""
    member = get_object_or_404(project.memberships, pk=pk)
    if member.user == request.user:  # so that a project never loses its last admin
        raise PermissionDenied("Another admin has to change your own role.")
    if member.from_groups:
        raise PermissionDenied("This role comes from their groups. Change those at the provider.")
    if request.method == "GET":
        keys = live_keys().filter(project=project)
        context = {
            "member": member,
            "keys": keys.filter(created_by=member.user),
            "other_keys": keys.filter(created_by=None),
            "invitations": open_invitations(project).filter(invited_by=member.user),
        }
        return render(request, "projects_app/accounts/remove_member.html", context)
    if "remove" in request.POST:
        _remove(request, member)
    else:
        _set_role(request, member, request.POST.get("role", ""))
    if member.pk is None or member.role != Role.ADMIN:
        _after_losing_admin_rights(request, member)
    return redirect("settings_members", project=project.name)


@transaction.atomic
def _remove(request: HttpRequest, member: Membership) -> None:
    chosen = map(storable, request.POST.getlist("revoke"))
    revoked = revoke_keys(member.project.keys.filter(prefix__in=chosen))
    member.delete()
    keys = f" Revoked {counted(revoked, 'key')}." if revoked else ""
    messages.success(request, f"{member.user} is no longer a member. Their reviews stay.{keys}")


def _set_role(request: HttpRequest, member: Membership, role: str) -> None:
    if role not in list(Role):
        raise BadRequest("There is no such role.")
    member.role = role
    member.save()
    messages.success(request, f"{member.user} now has the {role} role.")


def _after_losing_admin_rights(request: HttpRequest, member: Membership) -> None:
    # Deleted, or they would work again if the person became an admin again.
    open_invitations(member.project).filter(invited_by=member.user).delete()
    keys = live_keys().filter(project=member.project, created_by=member.user)
    if names := ", ".join(key.name for key in keys):
        advice = "You can revoke them on the Set-up page."
        messages.warning(request, f"Keys that {member.user} created still work: {names}. {advice}")


@project_action(Role.ADMIN)
def withdraw_invitation(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    project.invitations.filter(pk=pk).delete()
    messages.success(request, "That link no longer works.")
    return redirect("settings_members", project=project.name)
