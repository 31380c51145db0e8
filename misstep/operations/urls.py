"""Addresses for load balancers and monitoring."""

from django.urls import path

from misstep.operations import health

urlpatterns = [path("healthz", health.healthz, name="healthz")]
