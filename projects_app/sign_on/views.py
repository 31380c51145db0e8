"""The way to the provider and back, and connecting an account that already exists."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from projects_app.accounts.invitations import is_open_invitation
from projects_app.accounts.signing_in import sign_in_as
from projects_app.sign_on.identities import account_of, connect, identity_of
from projects_app.sign_on.provider import (
    Person,
    SignOnError,
    person_who_came_back,
    redirect_to_provider,
)
from traces_app.access.gates import site_page
from traces_app.web.addresses import full_address

# Groups are read at sign-in, so this is how long someone keeps a role after leaving its group.
SESSION_LIFETIME = timedelta(hours=12)
_NEXT_PAGE = "sign_on_next_page"
_TO_CONNECT = "sign_on_person_to_connect"


@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    _require_provider()
    page = request.GET.get("next", "")
    request.session[_NEXT_PAGE] = page if url_has_allowed_host_and_scheme(page, None) else ""
    try:
        return redirect_to_provider(request, full_address(request, reverse("sign_on_callback")))
    except SignOnError as error:
        return _refuse(request, error)


@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    _require_provider()
    try:
        person = person_who_came_back(request)
        if request.user.is_authenticated and identity_of(person) is None:
            request.session[_TO_CONNECT] = asdict(person)
            return redirect("sign_on_connect")
        return _sign_in(request, person)
    except SignOnError as error:
        return _refuse(request, error)


@site_page
@never_cache
def confirm_connection(request: Any) -> HttpResponse:
    """A link from anywhere can start a sign-on, so connecting takes a click on this page."""
    if _TO_CONNECT not in request.session:
        return redirect("password")
    person = Person(**request.session[_TO_CONNECT])
    if request.method != "POST":
        return render(request, "projects_app/sign_on/connect.html", {"person": person})
    del request.session[_TO_CONNECT]
    try:
        if "connect" in request.POST:
            connect(person, request.user)
            messages.success(request, "You can now sign in to this account with single sign-on.")
        return _sign_in(request, person)
    except SignOnError as error:
        return _refuse(request, error)


def _sign_in(request: HttpRequest, person: Person) -> HttpResponse:
    next_page = _next_page(request)
    sign_in_as(request, account_of(person, invited=is_open_invitation(next_page)))
    request.session.set_expiry(SESSION_LIFETIME)
    return HttpResponseRedirect(next_page)


def _refuse(request: HttpRequest, error: SignOnError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect_to_login(_next_page(request))


def _next_page(request: HttpRequest) -> str:
    return request.session.get(_NEXT_PAGE) or reverse("home")


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404("Single sign-on is not set up on this server.")
