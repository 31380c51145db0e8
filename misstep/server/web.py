"""The web server: pages, API and OTLP/HTTP."""

from collections.abc import Callable
from importlib import import_module

from django.conf import settings
from granian import Granian
from granian.constants import Interfaces

from misstep.processes import die_with_parent

# Beside those that senders may fill: for pages, probes, and telling other senders to wait.
SPARE_THREADS = 2


def serve_web(address: str, port: int, processes: int) -> None:
    """Only the workers set Django up; this process just looks after them."""
    server = Granian(
        "misstep.wsgi",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=settings.MAX_CONCURRENT_REQUESTS + SPARE_THREADS,
        blocking_threads_idle_timeout=300,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_enabled=False,
    )
    server.serve(target_loader=_load_application)


def _load_application(module: str) -> Callable[..., object]:
    die_with_parent()
    return import_module(module).application
