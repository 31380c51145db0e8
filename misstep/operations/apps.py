"""Wires Celery into every process that sets Django up."""

from importlib import import_module

from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "misstep.operations"

    def ready(self) -> None:
        import_module("misstep.celery")
