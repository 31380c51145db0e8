"""Gives and takes roles by a person's groups, as MISSTEP_OIDC_ROLES says."""

from collections.abc import Iterable

from django.conf import settings

from traces_app.access.roles import Role
from traces_app.models import Identity, Membership, Project

EVERYONE = "*"
SITE_ADMIN = "site-admin"


def grants_of(groups: Iterable[str]) -> set[str]:
    """Each is "site-admin", a role in every project, or "PROJECT:ROLE"."""
    return {grant for group in (EVERYONE, *groups) for grant in settings.OIDC_ROLES.get(group, [])}


def apply_grants(identity: Identity, grants: set[str]) -> None:
    """Groups take away only what groups gave. What an admin gave stays, unless they give more."""
    account = identity.user
    if SITE_ADMIN in grants and not account.is_superuser:
        account.is_superuser = identity.made_site_admin = True
    elif SITE_ADMIN not in grants and identity.made_site_admin:
        account.is_superuser = identity.made_site_admin = False
    account.save(update_fields=["is_superuser"])
    identity.save()

    granted = _roles_in_projects(grants)
    for membership in Membership.objects.filter(user=account, from_groups=False):
        role = granted.get(membership.project_id)
        if role and Role(membership.role).includes(role):
            del granted[membership.project_id]
    Membership.objects.filter(user=account, from_groups=True).exclude(project__in=granted).delete()
    for project_pk, role in granted.items():
        Membership.objects.update_or_create(
            user=account, project_id=project_pk, defaults={"role": role, "from_groups": True}
        )


def _roles_in_projects(grants: set[str]) -> dict[int, Role]:
    """The highest role in each project, by the project's key."""
    projects = Project.objects.values_list("pk", "name")
    return {
        pk: role
        for role in Role  # lowest first, so that a higher one replaces it
        for pk, name in projects
        if role in grants or f"{name}:{role}" in grants
    }
