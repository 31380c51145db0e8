"""The optional judge. Without an address, Misstep never calls a model."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from misstep.settings.core import env

JUDGE_URL = env.str("MISSTEP_JUDGE_URL", "").strip().rstrip("/")
JUDGE_MODEL = env.str("MISSTEP_JUDGE_MODEL", "").strip()
JUDGE_API_KEY = env.str("MISSTEP_JUDGE_API_KEY", "").strip()
JUDGE_TIMEOUT_SECONDS = env.float("MISSTEP_JUDGE_TIMEOUT_SECONDS", 120)
JUDGE_MAX_PROMPT_TOKENS = env.int("MISSTEP_JUDGE_MAX_PROMPT_TOKENS", 24_000)
JUDGE_MAX_REPLY_TOKENS = env.int("MISSTEP_JUDGE_MAX_REPLY_TOKENS", 2000)


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    has_extras = "@" in parts.netloc or parts.query or parts.fragment
    return parts.scheme in ("http", "https") and has_host and not has_extras


# These messages do not repeat the value, which may hold a secret.
if JUDGE_URL and not _is_plain_address(JUDGE_URL):
    raise ImproperlyConfigured(
        "MISSTEP_JUDGE_URL must be an address such as http://127.0.0.1:11434/v1, with no password "
        "or query. A key goes in MISSTEP_JUDGE_API_KEY."
    )
if JUDGE_URL and not JUDGE_MODEL:
    raise ImproperlyConfigured(
        "MISSTEP_JUDGE_URL is set, so MISSTEP_JUDGE_MODEL must name a model."
    )
if not (JUDGE_API_KEY.isascii() and JUDGE_API_KEY.isprintable()):
    raise ImproperlyConfigured("MISSTEP_JUDGE_API_KEY has a character that no header can carry.")
