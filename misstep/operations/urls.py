"""Addresses for load balancers and monitoring."""

from django.urls import path

from misstep.operations import health, prometheus

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", prometheus.metrics, name="prometheus"),
]
