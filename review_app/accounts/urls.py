"""Routes below a project."""

from django.urls import URLPattern

site: list[URLPattern] = []
pages: list[URLPattern] = []
api: list[URLPattern] = []
