"""The routes above any project, and those for a project's members."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from projects_app.accounts import invitations, members, passwords, people, projects, signing_in
from projects_app.accounts.links import OWNER_PATH
from projects_app.sign_on import views as sign_on

_api_docs = SpectacularSwaggerSplitView.as_view(
    url_name="api_schema", template_name="projects_app/accounts/api_docs.html"
)

site = [
    path("", projects.home, name="home"),
    path("projects", projects.project_list, name="projects"),
    path("accounts", people.people, name="people"),
    path("sign-in", signing_in.SignIn.as_view(), name="sign_in"),
    path(f"{OWNER_PATH}<str:token>", signing_in.owner_sign_in, name="owner_sign_in"),
    path("sign-on", sign_on.start, name="sign_on"),
    path("sign-on/callback", sign_on.callback, name="sign_on_callback"),
    path("sign-on/connect", sign_on.confirm_connection, name="sign_on_connect"),
    path("sign-out", LogoutView.as_view(), name="sign_out"),
    path("join/<str:token>", invitations.join, name="join"),
    path("password", passwords.ChangePassword.as_view(), name="password"),
    path("reset/<uidb64>/<token>", passwords.ResetPassword.as_view(), name="password_reset"),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="api_schema"),
    path("api/docs", _api_docs, name="api_docs"),
]
pages = [
    path("settings/members", members.members, name="settings_members"),
    path("settings/members/<int:pk>", members.change_member, name="change_member"),
    path("settings/invitations/<int:pk>", members.withdraw_invitation, name="withdraw_invitation"),
]
api: list[URLPattern] = []
