"""Signing in, by password or by the owner's link."""

from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from projects_app.accounts.links import owner_for


def sign_in_as(request: HttpRequest, user: User) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def ways_to_sign_in() -> dict[str, bool]:
    return {"by_provider": bool(settings.OIDC_ISSUER), "by_password": settings.PASSWORD_SIGN_IN}


def account_named(name: str) -> User | None:
    """Upper and lower case do not matter, unless two accounts differ only in that."""
    accounts = User.objects.filter(username__iexact=name).order_by("pk")
    return accounts.filter(username=name).first() or accounts.first()


def client_address(request: HttpRequest) -> str | None:
    """For throttling. A client can write any hop but those that our own proxies add."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "")
    hops = [*forwarded.split(","), request.META.get("REMOTE_ADDR", "")]
    try:
        return str(ip_address(hops[-1 - settings.TRUSTED_PROXIES].strip().partition("%")[0]))
    except (IndexError, ValueError):
        return None


class PasswordSwitch:
    """Comes before Django's own backend, to stop it where passwords are turned off."""

    def authenticate(self, *args: Any, **kwargs: Any) -> None:
        if not settings.PASSWORD_SIGN_IN:
            raise PermissionDenied


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match."
    }

    def clean_username(self) -> str:
        """Use the stored spelling, so that wrong passwords count against one name."""
        account = account_named(self.cleaned_data["username"])
        return account.username if account else self.cleaned_data["username"]


class SignIn(LoginView):
    template_name = "projects_app/accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        with_password = User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)
        context = super().get_context_data(**kwargs, **ways_to_sign_in())
        return context | {"has_accounts": with_password.exists()}


def owner_sign_in(request: HttpRequest, token: str) -> HttpResponse:
    if owner := owner_for(token):
        sign_in_as(request, owner)
    elif not request.user.is_authenticated:
        messages.warning(request, "That link has expired, or belongs to another server.")
    return redirect("home")
