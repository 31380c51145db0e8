"""Access checks for a project: one for pages and one for the API.

To someone who is not a member, a project that exists looks like one that does not.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet, Value
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh
from rest_framework import exceptions
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from traces_app.access.roles import Role, Scope
from traces_app.filtering.run_filter import BadFilterError
from traces_app.models import ApiKey, Project
from traces_app.text import storable
from traces_app.web.validation import valid

View = Callable[..., HttpResponseBase]
_BAD_FILTER_PAGE = "bad_filter.html"


def projects_of(user: User | AnonymousUser) -> QuerySet[Any]:
    """The projects that this person may open, each with their `role` in it."""
    if user.is_superuser:
        return Project.objects.annotate(role=Value(Role.ADMIN.value))
    if not user.is_authenticated:
        return Project.objects.none()
    return Project.objects.filter(memberships__user=user).annotate(role=F("memberships__role"))


def reviewer_name(request: HttpRequest | Request) -> str:
    """The name that entries are saved under. Usernames have no spaces, so keys never clash."""
    key = getattr(request, "auth", None)
    return f"{key.name} (key)" if key else request.user.get_username()


def project_page(role: Role, write_role: Role | None = None) -> Callable[[View], View]:
    """Passes the project to the view, and sets `request.project` and `request.role`.

    Any method but GET needs `write_role`: by default `role`, and never less than a reviewer.
    If the view raises `BadFilterError`, a page names the bad filter.
    """
    write_role = write_role or (role if role.can_review else Role.REVIEWER)

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: Any, project: str, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _ask_to_sign_in(request)
            request.project, request.role = _membership(request.user, project)
            _require(request.role, role if request.method in SAFE_METHODS else write_role)
            try:
                return view(request, request.project, **kwargs)
            except BadFilterError as error:
                return render(request, _BAD_FILTER_PAGE, {"problem": error}, status=400)

        vars(guarded).update(read_role=role, write_role=write_role)
        return guarded

    return guard


def project_action(role: Role) -> Callable[[View], View]:
    """As `project_page`, for a view that only takes a POST."""
    return lambda view: project_page(role)(require_POST(view))


def site_page(view: View) -> View:
    """For a page outside any project, which only needs a sign-in."""

    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        is_signed_in = request.user.is_authenticated
        return view(request, **kwargs) if is_signed_in else _ask_to_sign_in(request)

    return guarded


class ProjectAPIView(GenericAPIView):
    """Takes a session or a key. Handlers get the URL's other arguments, but not `project`."""

    read_role = Role.VIEWER
    write_role = Role.REVIEWER
    project: Project
    role: Role

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self._project_name = kwargs.pop("project")
        return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        if isinstance(request.auth, ApiKey):
            self.project, self.role = _key_access(request.auth, self._project_name)
        elif request.user.is_authenticated:
            self.project, self.role = _membership(request.user, self._project_name)
        else:
            raise exceptions.NotAuthenticated(
                "Sign in, or send the header 'Authorization: Bearer KEY'. "
                "`misstep keys create` makes a key."
            )
        _require(self.role, self.read_role if request.method in SAFE_METHODS else self.write_role)

    @property
    def reviewer(self) -> str:
        return reviewer_name(self.request)

    def body(self, serializer: type[BaseSerializer], **options: Any) -> Any:
        """The request's validated body. Bad input ends the request with a 400."""
        return valid(serializer(data=self.request.data, **options))

    def query(self, serializer: type[BaseSerializer]) -> Any:
        return valid(serializer(data=self.request.query_params))

    def paged(
        self, rows: Any, serializer: Any = None, *, load: Callable[[Any], Any] = list
    ) -> Response:
        """The requested page of a queryset or a list. `load` turns its rows into the results."""
        page = load(self.paginate_queryset(rows))
        return self.get_paginated_response(serializer(page, many=True).data if serializer else page)


def _membership(user: User | AnonymousUser, name: str) -> tuple[Project, Role]:
    project = projects_of(user).filter(name=storable(name)).first()
    if project is None:
        raise Http404("There is no such project, or you are not a member of it.")
    return project, Role(project.role)


def _key_access(key: ApiKey, name: str) -> tuple[Project, Role]:
    if key.project.name != name:
        raise PermissionDenied(f"This key belongs to the project {key.project.name!r}.")
    role = Scope(key.scope).role
    if role is None:
        raise PermissionDenied("This key can only send spans. `misstep keys create` makes others.")
    return key.project, role


def _require(held: Role, needed: Role) -> None:
    if not held.includes(needed):
        raise PermissionDenied(f"This needs the {needed} role, and yours is {held}.")


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if request.headers.get("HX-Request"):  # or the sign-in form would be shown inside the page
        return HttpResponseClientRefresh()
    if request.method in SAFE_METHODS:
        return redirect_to_login(request.get_full_path())
    # Most addresses that take a form cannot be opened, so return to the page that held it.
    messages.warning(request, "Your session had ended, so nothing was saved. Sign in to try again.")
    page = request.headers.get("Referer", "")
    our_hosts = {request.get_host(), urlsplit(settings.PUBLIC_URL).netloc}
    is_ours = url_has_allowed_host_and_scheme(page, our_hosts)
    path = urlsplit(page)._replace(scheme="", netloc="").geturl() if is_ours else reverse("home")
    return redirect_to_login(path)
