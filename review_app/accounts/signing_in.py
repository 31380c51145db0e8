"""Signing in, by password or by the owner's link."""

from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from review_app.accounts.links import owner_for


def sign_in_as(request: HttpRequest, user: User) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match."
    }


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        with_password = User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)
        return super().get_context_data(**kwargs, has_accounts=with_password.exists())


def owner_sign_in(request: HttpRequest, token: str) -> HttpResponse:
    if owner := owner_for(token):
        sign_in_as(request, owner)
    elif not request.user.is_authenticated:
        messages.warning(request, "That link has expired, or belongs to another server.")
    return redirect("home")
