"""Single sign-on by OpenID Connect. It is off unless MISSTEP_OIDC_ISSUER is set."""

import re

import msgspec
from django.core.exceptions import ImproperlyConfigured

from misstep.settings.core import env

_GRANT = re.compile(r"site-admin|([\w.-]+:)?(viewer|reviewer|admin)")


def _roles_of_groups() -> dict[str, list[str]]:
    example = '{"support": "shop:reviewer", "ml": ["viewer", "shop:admin"], "ops": "site-admin"}'
    text = env.str("MISSTEP_OIDC_ROLES", "") or "{}"
    try:
        given = msgspec.json.decode(text, type=dict[str, str | list[str]])
    except msgspec.DecodeError as error:
        message = f"MISSTEP_OIDC_ROLES cannot be read: {error}. Give JSON such as {example}."
        raise ImproperlyConfigured(message) from error
    roles = {group: [each] if isinstance(each, str) else each for group, each in given.items()}
    for grant in (grant for grants in roles.values() for grant in grants):
        if not _GRANT.fullmatch(grant):
            raise ImproperlyConfigured(
                f"MISSTEP_OIDC_ROLES names the role {grant!r}. Give viewer, reviewer or admin, "
                "alone or as PROJECT:ROLE, or give site-admin."
            )
    return roles


OIDC_ISSUER = env.str("MISSTEP_OIDC_ISSUER", "")
OIDC_CLIENT_ID = env.str("MISSTEP_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.str("MISSTEP_OIDC_CLIENT_SECRET", "")
OIDC_SCOPES = env.str("MISSTEP_OIDC_SCOPES", "") or "openid profile email"
OIDC_GROUPS_CLAIM = env.str("MISSTEP_OIDC_GROUPS_CLAIM", "") or "groups"
OIDC_ROLES = _roles_of_groups()
PASSWORD_SIGN_IN = env.bool("MISSTEP_PASSWORD_SIGN_IN", True)

if OIDC_ISSUER and not OIDC_ISSUER.startswith(("https://", "http://")):
    raise ImproperlyConfigured("MISSTEP_OIDC_ISSUER must be an address, starting with https://.")
if OIDC_ISSUER and not OIDC_CLIENT_ID:
    raise ImproperlyConfigured("MISSTEP_OIDC_ISSUER is set, so set MISSTEP_OIDC_CLIENT_ID too.")
if not OIDC_ISSUER and not PASSWORD_SIGN_IN:
    raise ImproperlyConfigured(
        "MISSTEP_PASSWORD_SIGN_IN is off, so people need single sign-on. Set MISSTEP_OIDC_ISSUER."
    )
