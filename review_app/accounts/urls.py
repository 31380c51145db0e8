"""The routes above any project, and those for a project's members."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from review_app.accounts import projects, signing_in

site = [
    path("", projects.home, name="home"),
    path("projects", projects.project_list, name="projects"),
    path("sign-in", signing_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/<str:token>", signing_in.owner_sign_in, name="owner_sign_in"),
    path("sign-out", LogoutView.as_view(), name="sign_out"),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="api_schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="api_schema"), name="api_docs"),
]
pages: list[URLPattern] = []
api: list[URLPattern] = []
