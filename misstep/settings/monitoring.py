"""What an operator can watch: metrics and logs."""

from misstep.settings.core import env

METRICS_TOKEN = env.str("MISSTEP_METRICS_TOKEN", "")

# The supervisor logs in the same way without Django, so a function does it instead of a dict.
LOGGING_CONFIG = "misstep.operations.logs.log_to_stderr"
LOGGING = {"version": 1}
