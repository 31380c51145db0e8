"""Finds or creates the account of someone whom the provider signed in.

An account is found by issuer and subject alone. A name or an email address never finds one, because
many providers let people choose their own.
"""

import re
from itertools import chain, count

from django.contrib.auth.models import User
from django.db import transaction

from projects_app.accounts.links import OWNER
from projects_app.sign_on.provider import Person, SignOnError
from projects_app.sign_on.roles import apply_grants, grants_of
from traces_app.models import Identity, Review

MAX_NAME_LENGTH = 60


@transaction.atomic
def account_of(person: Person, *, invited: bool) -> User:
    """Also brings the account's roles in line with the person's groups."""
    grants = grants_of(person.groups)
    identity = identity_of(person)
    if identity is None:
        if not grants and not invited:
            raise SignOnError(
                "The provider signed you in, but none of your groups has a role here. "
                "Ask an admin for an invitation."
            )
        account = User.objects.create_user(_unused_name(person.name))
        identity = connect(person, account)
    if not identity.user.is_active:
        raise SignOnError("Your account here is disabled. A site admin can enable it.")
    apply_grants(identity, grants)
    return identity.user


def identity_of(person: Person) -> Identity | None:
    return Identity.objects.filter(issuer=person.issuer, subject=person.subject).first()


def connect(person: Person, account: User) -> Identity:
    """If the person has an account already, they keep it."""
    identity, _ = Identity.objects.get_or_create(
        issuer=person.issuer, subject=person.subject, defaults={"user": account}
    )
    return identity


def _unused_name(wanted: str) -> str:
    """Reviews are saved under a name, so one that only an imported review has is taken too."""
    stem = re.sub(r"[^\w.+-]+", "-", wanted.partition("@")[0])[:MAX_NAME_LENGTH].strip("-")
    stem = User.normalize_username(stem) or "user"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(
        name
        for name in names
        if name.lower() != OWNER
        and not User.objects.filter(username__iexact=name).exists()
        and not Review.objects.filter(reviewer=name).exists()
    )
