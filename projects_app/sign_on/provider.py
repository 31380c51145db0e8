"""Talks to the OpenID provider. Authlib checks the state, the nonce and the ID token."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from traces_app.text import storable

TIMEOUT_SECONDS = 10


class SignOnError(Exception):
    """Its message is for the person who tried to sign in."""


@dataclass(frozen=True, slots=True)
class Person:
    """What the provider says. Only the issuer and the subject identify someone."""

    issuer: str
    subject: str
    name: str
    groups: list[str]


def redirect_to_provider(request: HttpRequest, callback_url: str) -> HttpResponse:
    with _client() as client:
        return client.authorize_redirect(request, callback_url)


def person_who_came_back(request: HttpRequest) -> Person:
    with _client() as client:
        token = client.authorize_access_token(request)
        if not (claims := token.get("userinfo")):
            raise SignOnError("The provider sent no ID token. The scopes must include openid.")
        # Some providers leave the groups out of the ID token, and give them only on request.
        lacks_groups = settings.OIDC_ROLES and settings.OIDC_GROUPS_CLAIM not in claims
        if lacks_groups and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token) | claims
    groups = claims.get(settings.OIDC_GROUPS_CLAIM) or []
    name = claims.get("preferred_username") or claims.get("email") or claims.get("name") or ""
    return Person(
        issuer=claims["iss"],
        subject=str(claims["sub"]),
        name=storable(str(name)),
        groups=[str(group) for group in (groups if isinstance(groups, list) else [groups])],
    )


@contextmanager
def _client() -> Iterator[Any]:
    # Imported here, so that an installation without single sign-on never loads them.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import OAuth
    from requests import RequestException

    try:
        yield OAuth().register(
            "provider",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET or None,
            server_metadata_url=(
                f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration"
            ),
            client_kwargs={
                "scope": settings.OIDC_SCOPES,
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )
    except AuthlibBaseError as error:
        raise SignOnError(_explained(error.error or "")) from error
    except RequestException as error:
        raise SignOnError(
            f"The provider at {settings.OIDC_ISSUER} did not answer as an OpenID provider does. "
            "Try again, or ask whoever runs this server to check MISSTEP_OIDC_ISSUER."
        ) from error


def _explained(code: str) -> str:
    """Anyone can put a code in a link to this site, so only a short, plain one is shown."""
    match code:
        case "mismatching_state":
            return "That sign-in was already used, or was begun in another browser. Try again."
        case "access_denied":
            return "The provider did not let you in."
        case "invalid_client" | "unauthorized_client":
            return "The provider refused this server's client id or secret."
    shown = code if code.isidentifier() and len(code) <= 40 else "unknown"
    return f"Single sign-on failed, with the error code {shown}."
