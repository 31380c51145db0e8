"""Where this installation lives and listens, and the apps it is made of."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from misstep.server.ports import HTTP_PORT
from misstep.storage.data_directory import DataDirectory


class _Environment(environ.Env):
    def get_value(self, var: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().get_value(var, *args, **kwargs)
        except ValueError as error:
            raise ImproperlyConfigured(f"{var} has a value that cannot be read: {error}") from error


env = _Environment()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _public_url() -> str:
    url = env.str("MISSTEP_PUBLIC_URL", "").rstrip("/")
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.query):
        raise ImproperlyConfigured(
            f"MISSTEP_PUBLIC_URL is {url!r}. Give the address that people type, "
            "such as https://example.com/misstep."
        )
    return url


DATA_DIR = DataDirectory.at().path
SECRET_KEY = env.str("MISSTEP_SECRET_KEY", "") or DataDirectory(DATA_DIR).secret_key()
DEBUG = env.bool("MISSTEP_DEBUG", False)

# Misstep's own commands set MISSTEP_HOST to what they bind. Any other server might listen
# anywhere, so without it we assume that the server is public.
LISTEN_HOST = env.str("MISSTEP_HOST", "0.0.0.0")
LISTENS_ON_LOOPBACK = _is_loopback(LISTEN_HOST)

# Empty, or the address in front of a proxy, with no slash at its end. Its path prefixes every link.
PUBLIC_URL = _public_url()
PATH_PREFIX = urlsplit(PUBLIC_URL).path
FORCE_SCRIPT_NAME = PATH_PREFIX or None
# Where links lead when there is no request to take an address from. A server may start later.
LINK_BASE = lazy(
    lambda: PUBLIC_URL or DataDirectory(DATA_DIR).server_url() or f"http://127.0.0.1:{HTTP_PORT}",
    str,
)()

INSTALLED_APPS = [
    "misstep.operations",
    "projects_app",
    "issues_app",
    "review_app",
    "metrics_app",
    "ingest",
    "traces_app",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
ROOT_URLCONF = "misstep.urls"
WSGI_APPLICATION = "misstep.wsgi.application"

TIME_ZONE = "UTC"
USE_I18N = False
