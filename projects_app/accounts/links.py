"""The links that sign in the owner and that reset a password."""

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.urls import get_script_prefix, reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import urlsafe_base64_encode

OWNER = "owner"  # whoever can run commands on the server
OWNER_PATH = "sign-in/"
LINK_LIFETIME = timedelta(hours=24)
_SALT = "misstep.owner"


def owner_sign_in_path() -> str:
    """Creates the owner if need be: an admin of the whole site, with no password."""
    owner, _ = User.objects.get_or_create(
        username=OWNER, defaults={"is_superuser": True, "password": make_password(None)}
    )
    token = signing.TimestampSigner(salt=_SALT).sign(_state(owner))
    # `reverse` would import every view, which delays the start of the server by a second.
    return get_script_prefix() + OWNER_PATH + token.replace(":", ".")


def owner_for(token: str) -> User | None:
    try:
        state = signing.TimestampSigner(salt=_SALT).unsign(token.replace(".", ":"), LINK_LIFETIME)
    except signing.BadSignature:
        return None
    owner = User.objects.filter(username=OWNER, is_active=True).first()
    return owner if owner and constant_time_compare(state, _state(owner)) else None


def password_reset_path(user: User) -> str:
    """Works once, for a day."""
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return reverse("password_reset", kwargs={"uidb64": user_id, "token": token})


def _state(owner: User) -> str:
    """Changes with the password, so that setting one makes earlier links invalid."""
    return signing.Signer(salt=_SALT).signature(owner.password)[:8]
