"""The route at the server's root. The key says which project is meant."""

from django.urls import path

from issues_app.mcp import views

urlpatterns = [path("mcp", views.mcp, name="mcp")]
