"""Who may read and change a project."""

from django.conf import settings
from django.db import models

from traces_app.access.roles import Role, Scope
from traces_app.models.projects import Project
from traces_app.vocabulary import choices

__all__ = ["ApiKey", "Identity", "Invitation", "Membership"]


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=choices(Role))
    from_groups = models.BooleanField(db_default=False)  # single sign-on gave it, and can take it

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_role_in_a_project", fields=["project", "user"])
        ]


class Identity(models.Model):
    """Who an account's owner is to an OpenID provider."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()
    made_site_admin = models.BooleanField(default=False)  # by a group, and not by a person

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_account_per_identity", fields=["issuer", "subject"])
        ]


class ApiKey(models.Model):
    """Only a hash of the secret is stored, and its first characters, to tell keys apart."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=80)
    scope = models.CharField(max_length=16, choices=choices(Scope))
    prefix = models.CharField(max_length=16)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Empty for a key that a command made.
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]

    @property
    def allows(self) -> str:
        return Scope(self.scope).description


class Invitation(models.Model):
    """A link that lets one person join a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=16, choices=choices(Role))
    note = models.CharField(max_length=80, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
    used_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ["-expires_at"]
