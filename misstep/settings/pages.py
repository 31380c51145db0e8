"""Templates and static files, all served from the package itself."""

from importlib.util import find_spec
from pathlib import Path

from misstep.settings.core import PATH_PREFIX


def _package_folder(name: str) -> Path:
    """Find a package's folder without importing it."""
    spec = find_spec(name)
    assert spec
    assert spec.origin
    return Path(spec.origin).parent


def _shipped_folder(name: str) -> Path:
    """The folder is inside the package in a wheel, and beside it in a checkout."""
    package = _package_folder("misstep")
    return package / name if (package / name).is_dir() else package.parent / name


TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_shipped_folder("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "misstep.operations.outages.disk_warning",
            ],
            "builtins": ["traces_app.templatetags.ui"],
        },
    }
]

STATIC_URL = f"{PATH_PREFIX}/static/"
STATICFILES_DIRS = [
    _shipped_folder("static"),
    ("plotly", _package_folder("plotly") / "package_data"),
]
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step
