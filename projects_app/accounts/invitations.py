"""Links that let one person join a project, with a new account or the one they have."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from projects_app.accounts.forms import AccountForm
from projects_app.accounts.signing_in import sign_in_as, ways_to_sign_in
from projects_app.forms import posted
from traces_app.access.gates import Role, projects_of
from traces_app.access.keys import digest
from traces_app.models import Invitation, Membership, Project

LIFETIME = timedelta(days=7)


def invite(project: Project, role: Role, by: User, note: str = "") -> str:
    """Returns the link's path. It is not stored, so it cannot be shown again."""
    secret = secrets.token_urlsafe(24)
    project.invitations.create(
        role=role,
        note=note,
        digest=digest(secret),
        invited_by=by,
        expires_at=timezone.now() + LIFETIME,
    )
    return reverse("join", kwargs={"token": secret})


@transaction.atomic
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = _locked_invitation(token)
    if invitation and invitation.used_by and _is_back_again(request, invitation.used_by):
        return redirect("overview", project=invitation.project.name)
    if invitation is None or invitation.used_by:
        return render(request, "projects_app/accounts/link_expired.html", status=404)
    form = AccountForm(posted(request))
    if settings.PASSWORD_SIGN_IN and not request.user.is_authenticated and form.is_valid():
        sign_in_as(request, form.save())
    if form.is_bound and isinstance(request.user, User):
        _accept(invitation, request.user)
        return redirect("overview", project=invitation.project.name)
    context = {"invitation": invitation, "form": form, "next": request.path, **ways_to_sign_in()}
    return render(request, "projects_app/accounts/join.html", context)


@transaction.atomic
def is_open_invitation(path: str) -> bool:
    invitation = _locked_invitation(path.rpartition("/")[2])
    return invitation is not None and invitation.used_by is None


def open_invitations(project: Project) -> QuerySet[Invitation]:
    return project.invitations.filter(used_by=None, expires_at__gt=timezone.now())


def _is_back_again(request: HttpRequest, member: User) -> bool:
    """A double click sends the form twice, and the browser waits only for the second answer."""
    if not request.user.is_authenticated and request.POST.get("username") == member.username:
        password = request.POST.get("password1", "")
        if authenticate(request, username=member.username, password=password) == member:
            sign_in_as(request, member)
    return request.user == member


def _locked_invitation(secret: str) -> Invitation | None:
    """The lock lets it admit only one person. It is valid only while its sender is an admin."""
    unexpired = Invitation.objects.filter(expires_at__gt=timezone.now(), invited_by__is_active=True)
    invitation = unexpired.select_for_update(of=["self"]).filter(digest=digest(secret)).first()
    if invitation is None:
        return None
    administered = projects_of(invitation.invited_by).filter(role=Role.ADMIN)
    return invitation if administered.filter(pk=invitation.project_id).exists() else None


def _accept(invitation: Invitation, user: User) -> None:
    membership, _ = Membership.objects.get_or_create(
        project=invitation.project, user=user, defaults={"role": invitation.role}
    )
    if not Role(membership.role).includes(Role(invitation.role)):
        membership.role, membership.from_groups = invitation.role, False
        membership.save()
    invitation.used_by = user
    invitation.save()
