"""Making, finding and revoking a project's keys."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from traces_app.access.roles import Scope
from traces_app.database import sql
from traces_app.models import ApiKey, Project

PREFIX_LENGTH = 12
_USE_IS_NOTED_EVERY = timedelta(minutes=1)
_KEY_AND_PROJECT = f"""
    SELECT {sql.columns(ApiKey)}, {sql.columns(Project)}
    FROM traces_app_apikey JOIN traces_app_project ON traces_app_project.id = project_id
    WHERE digest = %(digest)s AND revoked_at IS NULL
"""


def digest(secret: str) -> str:
    """A fast hash is enough: these secrets are long and random, unlike passwords."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(
    project: Project, scope: Scope = Scope.REVIEW, name: str = "", created_by: User | None = None
) -> str:
    """Returns the secret. It is not stored, so it cannot be shown again."""
    secret = f"msk_{secrets.token_hex(24)}"
    prefix = secret[:PREFIX_LENGTH]
    ApiKey.objects.create(
        project=project,
        name=name or prefix,
        scope=scope,
        prefix=prefix,
        digest=digest(secret),
        created_by=created_by,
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
    """The unrevoked key with this secret. It also updates `last_used_at`."""
    rows = sql.run(_KEY_AND_PROJECT, {"digest": digest(secret)}, prepare=True)
    if not rows:
        return None
    width = len(ApiKey._meta.concrete_fields)
    key = sql.instance(ApiKey, rows[0][:width])
    key.project = sql.instance(Project, rows[0][width:])
    now = timezone.now()
    if not key.last_used_at or now - key.last_used_at > _USE_IS_NOTED_EVERY:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return key
