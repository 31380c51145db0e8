"""From spans to a run's steps: `read_trace` for each trace, then `build_transcript`."""

from ingest.steps.build import build_transcript
from ingest.steps.trace import ReadTrace, read_trace

__all__ = ["ReadTrace", "build_transcript", "read_trace"]
