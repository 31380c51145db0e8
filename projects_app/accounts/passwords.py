"""Changing one's own password, and setting one through an admin's link."""

from typing import Any

from axes.utils import reset as lift_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.urls import reverse_lazy

from projects_app.accounts.forms import PASSWORD_HELP
from projects_app.accounts.signing_in import ways_to_sign_in


def _with_short_help(form: SetPasswordForm) -> SetPasswordForm:
    form.fields["new_password1"].help_text = PASSWORD_HELP
    form.fields["new_password2"].help_text = ""
    form.fields["new_password2"].label = "New password again"
    return form


def _may_have_password(account: Any) -> bool:
    """With a password, someone could still sign in after the provider has shut them out."""
    made_by_provider = not account.has_usable_password() and account.identities.exists()
    return settings.PASSWORD_SIGN_IN and not made_by_provider


class ChangePassword(views.PasswordChangeView):
    template_name = "projects_app/accounts/password.html"
    success_url = reverse_lazy("password")

    def get_form(self, form_class: Any = None) -> SetPasswordForm:
        has_one = self.request.user.has_usable_password()  # type: ignore[union-attr]
        return _with_short_help(
            super().get_form(PasswordChangeForm if has_one else SetPasswordForm)
        )

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs, **ways_to_sign_in())
        return context | {"may_have_password": _may_have_password(self.request.user)}

    def form_valid(self, form: Any) -> HttpResponse:
        if not _may_have_password(self.request.user):
            raise PermissionDenied("This account signs in with single sign-on only.")
        messages.success(self.request, "Password saved. Your other sessions are signed out.")
        return super().form_valid(form)


class ResetPassword(views.PasswordResetConfirmView):
    template_name = "projects_app/accounts/reset.html"
    success_url = reverse_lazy("home")
    post_reset_login = True
    post_reset_login_backend = "django.contrib.auth.backends.ModelBackend"

    def get_form(self, form_class: Any = None) -> SetPasswordForm:
        return _with_short_help(super().get_form(form_class))

    def form_valid(self, form: Any) -> HttpResponse:
        lift_lockout(username=form.user.get_username())
        return super().form_valid(form)
