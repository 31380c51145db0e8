"""Who may reach the site and the API, and what a browser may do with the pages."""

import hashlib
from datetime import timedelta
from urllib.parse import urlsplit

from misstep.settings.core import LISTENS_ON_LOOPBACK, PATH_PREFIX, PUBLIC_URL, SECRET_KEY, env

_public = urlsplit(PUBLIC_URL)

# On loopback, senders need no key, so other host names are refused to prevent DNS rebinding.
# Elsewhere everything needs a key or a sign-in, and any host name is accepted.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"] if LISTENS_ON_LOOPBACK else ["*"]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = env.int("MISSTEP_HSTS_SECONDS", 30 * 24 * 3600)
SILENCED_SYSTEM_CHECKS = [
    "security.W005",  # HSTS for subdomains and
    "security.W021",  # preloading are for the domain's owner to decide.
    "security.W008",  # Redirecting to HTTPS is for the proxy: exporters drop data on a redirect.
]

# Cookies ignore the port, so two installations on one host need different names.
SESSION_COOKIE_NAME = f"misstep_session_{hashlib.sha256(SECRET_KEY.encode()).hexdigest()[:6]}"
CSRF_COOKIE_NAME = "misstep_csrf"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{PATH_PREFIX}/"
SESSION_COOKIE_AGE = 30 * 24 * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

MIDDLEWARE = [
    "misstep.operations.middleware.answer_probes",
    "misstep.operations.middleware.refuse_incomplete_bodies",
    "ingest.receivers.http.skip_page_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "projects_app.time_zones.viewer_time_zone",
    "axes.middleware.AxesMiddleware",
]

LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign_in"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "projects_app.accounts.signing_in.PasswordSwitch",
    "django.contrib.auth.backends.ModelBackend",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 3600

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "projects_app.accounts.signing_in.client_address"
TRUSTED_PROXIES = env.int("MISSTEP_TRUSTED_PROXIES", 0)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "projects_app/accounts/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly styles its charts in place
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "traces_app.access.authentication.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["traces_app.web.json_input.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "traces_app.web.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "traces_app.web.api.handle_exception",
    "URL_FORMAT_OVERRIDE": None,  # `format` is a parameter of imports and exports
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Misstep API",
    "DESCRIPTION": "Runs, reviews and metrics of a project. Spans go to `/v1/traces`, as OTLP.",
    "VERSION": "1",
    "SERVERS": [{"url": PATH_PREFIX}] if PATH_PREFIX else [],
    "SCHEMA_PATH_PREFIX": r"/api/v1/projects/\{project\}",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # The default hook is left out: it names enums globally, and two called `kind` collide.
    "POSTPROCESSING_HOOKS": ["review_app.api.schema.add_summaries"],
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "defaultModelsExpandDepth": 0},
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
