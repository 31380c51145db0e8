"""Finds the recordings and reads their spans."""

import json
from dataclasses import dataclass
from pathlib import Path

from ingest.otlp.convert import join_logs, spans_from_request
from ingest.otlp.decode import JSON, PROTOBUF, decode_logs, decode_traces
from ingest.otlp.messages import LogsRequest


@dataclass(frozen=True)
class Recording:
    folder: Path

    def __str__(self):
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def expected(self):
        return json.loads((self.folder / "expected.json").read_text())

    @property
    def requests(self):
        return sorted(self.folder.glob("[0-9]*"))

    def spans(self, requests=None):
        """Every span of the requests, with its log records joined to it."""
        spans, logs = [], LogsRequest()
        for path in requests or self.requests:
            if ".logs" in path.suffixes:
                logs.MergeFrom(decode_logs(path.read_bytes()))
            else:
                content_type = JSON if path.suffix == ".json" else PROTOBUF
                spans += spans_from_request(decode_traces(path.read_bytes(), content_type))
        join_logs(spans, logs)
        return spans

    def run_spans(self, requests=None):
        trace_id = self.expected["trace_id"]
        return [span for span in self.spans(requests) if span.trace_id == trace_id]


def recording(name):
    return Recording(Path(__file__).parent / name)


RECORDINGS = [
    Recording(path.parent) for path in sorted(Path(__file__).parent.glob("*/*/expected.json"))
]
