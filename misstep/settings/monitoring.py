"""What an operator can watch: metrics and logs."""

import sys

from misstep.settings.core import DEBUG, env

METRICS_TOKEN = env.str("MISSTEP_METRICS_TOKEN", "")

# To standard error: plain lines on a terminal, JSON lines anywhere else.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "discreet": {
            "()": "misstep.operations.logs.DiscreetFormatter",
            "as_json": env.bool("MISSTEP_LOG_JSON", not sys.stderr.isatty()),
            "error_text": env.bool("MISSTEP_LOG_ERROR_TEXT", DEBUG),
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": env.str("MISSTEP_LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        "django.db.backends": {"level": "WARNING"},  # below that it logs each query's values
    },
}
