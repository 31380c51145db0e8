"""Limits on what comes in. Input past one gets a quick refusal that names it."""

from misstep.settings.core import env

MIB = 1024 * 1024

MAX_REQUEST_BYTES = env.int("MISSTEP_MAX_REQUEST_BYTES", 64 * MIB)
MAX_ATTRIBUTE_DEPTH = env.int("MISSTEP_MAX_ATTRIBUTE_DEPTH", 30)
MAX_JSON_DEPTH = env.int("MISSTEP_MAX_JSON_DEPTH", 100)
MAX_SPANS_PER_RUN = env.int("MISSTEP_MAX_SPANS_PER_RUN", 50_000)
MAX_RECORD_BYTES = env.int("MISSTEP_MAX_RECORD_BYTES", 64 * MIB)
MAX_UPLOAD_BYTES = env.int("MISSTEP_MAX_UPLOAD_BYTES", 1024 * MIB)
MAX_PAGE_SIZE = env.int("MISSTEP_MAX_PAGE_SIZE", 1000)

# A trace whose root has not come is analysed once it has been silent this long.
QUIET_SECONDS = env.int("MISSTEP_QUIET_SECONDS", 30)

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
