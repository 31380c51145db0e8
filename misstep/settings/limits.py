"""Limits on what comes in. Input past one gets a quick refusal that names it."""

from misstep.settings.core import env

MIB = 1024 * 1024

MAX_REQUEST_BYTES = env.int("MISSTEP_MAX_REQUEST_BYTES", 64 * MIB)
# OTLP requests that one process works on. Below its threads, so that some stay free for pages.
MAX_CONCURRENT_REQUESTS = env.int("MISSTEP_MAX_CONCURRENT_REQUESTS", 10)
# This one can only be lowered: protobuf cannot read back more.
MAX_ATTRIBUTE_DEPTH = min(env.int("MISSTEP_MAX_ATTRIBUTE_DEPTH", 30), 30)
MAX_JSON_DEPTH = env.int("MISSTEP_MAX_JSON_DEPTH", 100)
MAX_SPANS_PER_RUN = env.int("MISSTEP_MAX_SPANS_PER_RUN", 50_000)
MAX_RECORD_BYTES = env.int("MISSTEP_MAX_RECORD_BYTES", 64 * MIB)
MAX_UPLOAD_BYTES = env.int("MISSTEP_MAX_UPLOAD_BYTES", 1024 * MIB)
MAX_PAGE_SIZE = env.int("MISSTEP_MAX_PAGE_SIZE", 1000)

# A trace whose root has not come is analysed once it has been silent this long.
QUIET_SECONDS = env.int("MISSTEP_QUIET_SECONDS", 30)

# The web pages that may send OTLP, such as https://*.example.com.
OTLP_CORS_ORIGINS = [each.strip(" /") for each in env.list("MISSTEP_OTLP_CORS_ORIGINS", default=[])]

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
