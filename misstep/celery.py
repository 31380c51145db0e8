"""The Celery application. Lower layers reach it as `celery.current_app`, and tasks by name."""

import os

from celery import Celery
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "misstep.settings")
# Django's checks import every view, which a worker would then carry in memory for nothing.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("misstep")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # "current" holds for one thread only, and requests run on many


@setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """Celery sets up logging of its own unless something listens to this signal."""
