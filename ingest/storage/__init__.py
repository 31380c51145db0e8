"""Writes spans and log records to the database, and reads them back."""

from ingest.storage.reading import (
    StoredTrace,
    load_outlines,
    load_packed,
    load_requests,
    load_spans,
)
from ingest.storage.sorting import Receipt
from ingest.storage.writing import store_logs, store_traces

__all__ = [
    "Receipt",
    "StoredTrace",
    "load_outlines",
    "load_packed",
    "load_requests",
    "load_spans",
    "store_logs",
    "store_traces",
]
