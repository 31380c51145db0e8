"""Making, finding and revoking a project's keys."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from traces_app.models import ApiKey, Project
from traces_app.roles import Scope

PREFIX_LENGTH = 12
_USE_IS_NOTED_EVERY = timedelta(minutes=1)


def digest(secret: str) -> str:
    """A fast hash is enough: these secrets are long and random, unlike passwords."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(project: Project, scope: Scope = Scope.REVIEW, name: str = "") -> str:
    """Gives the secret, which cannot be had again."""
    secret = f"msk_{secrets.token_hex(24)}"
    prefix = secret[:PREFIX_LENGTH]
    ApiKey.objects.create(
        project=project, name=name or prefix, scope=scope, prefix=prefix, digest=digest(secret)
    )
    return secret


def live_keys() -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(revoked_at=None)


def revoke_keys(keys: QuerySet[ApiKey]) -> int:
    return keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def bearer_secret(authorization: str) -> str | None:
    """None for other schemes, which an exporter may still send for its former backend."""
    scheme, _, secret = authorization.strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def use_key(secret: str) -> ApiKey | None:
    """The live key with this secret, noted as used."""
    key = live_keys().select_related("project").filter(digest=digest(secret)).first()
    now = timezone.now()
    if key and (not key.last_used_at or now - key.last_used_at > _USE_IS_NOTED_EVERY):
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return key
