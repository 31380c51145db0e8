"""Stores a request in two round trips: one finds duplicates, and one writes the rest and commits.

Nothing is locked in between, so redaction and compression block nobody. If another sender stores
the same span meanwhile, the write fails on the span's key and is retried. A small request tries
the write first, because the check for duplicates would be a fifth of its cost.
"""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import msgspec
from django.conf import settings
from django.db import IntegrityError, connection, transaction
from psycopg.errors import UniqueViolation

from ingest.otlp.agent_events import take_agent_events
from ingest.otlp.compression import zstd
from ingest.otlp.messages import (
    LogsRequest,
    TooLargeError,
    TracesRequest,
    has_remote_parent,
    is_root,
)
from ingest.redaction.redactor import Redactor
from ingest.storage import sorting, tallies
from ingest.storage.sorting import ByTrace, Item, Receipt
from ingest.storage.tallies import Kind
from ingest.storage.waking import wake_soon
from traces_app.database import sql
from traces_app.models import Blob, PendingMerge, Project, SpanKey, Trace
from traces_app.redaction import redactor_of

_MIN_BLOBS_TO_MERGE = 3
_ATTEMPTS = 20
_SMALL_REQUEST = 16  # spans or log records
_MAX_GROWTH = 4  # stored bytes, as a multiple of the request limit

_STORED_KEYS = f"""
    SELECT sent.trace_id, trace.id, ARRAY(
        SELECT key FROM {SpanKey._meta.db_table} WHERE trace_id = trace.id AND key = ANY(sent.keys)
    )
    FROM json_to_recordset(%(traces)s::json) AS sent (trace_id text, keys bigint[]),
    LATERAL (
        SELECT id FROM {Trace._meta.db_table}
        WHERE project_id = %(project)b AND trace_id = sent.trace_id LIMIT 1
    ) AS trace
"""

# A trace is due once it has spans: now if it is complete, else within the quiet time.
# Imported traces get a low priority, so that a large import does not delay live runs.
_WRITE = f"""
    WITH sent AS (
        SELECT * FROM ROWS FROM (
            json_to_recordset(%(traces)s::json)
                AS (trace_id text, keys bigint[], spans int, complete bool, size int),
            unnest(%(blobs)b::bytea[])
        ) AS sent (trace_id, keys, spans, complete, size, data)
    ), traces AS (
        INSERT INTO {Trace._meta.db_table} AS trace
            (project_id, trace_id, span_count, complete, revision, can_wait, due_at)
        SELECT %(project)b, trace_id, spans, complete, 1, %(from_file)b, CASE
            WHEN complete THEN now()
            WHEN spans > 0 THEN now() + %(quiet)b
        END
        FROM sent ORDER BY trace_id COLLATE "C"
        ON CONFLICT (project_id, trace_id) DO UPDATE SET
            span_count = trace.span_count + excluded.span_count,
            complete = trace.complete OR excluded.complete,
            revision = trace.revision + 1,
            last_received_at = excluded.last_received_at,
            can_wait = excluded.can_wait AND (trace.can_wait OR trace.due_at ISNULL),
            due_at = least(trace.due_at, CASE
                WHEN trace.complete THEN now()
                WHEN excluded.span_count > 0 THEN excluded.due_at
                WHEN trace.span_count > 0 THEN now() + %(quiet)b
            END)
        RETURNING id, trace_id, revision, due_at <= now() AS is_due
    ), keys AS (
        INSERT INTO {SpanKey._meta.db_table} (trace_id, key)
        SELECT id, unnest(keys) FROM traces JOIN sent USING (trace_id)
        ORDER BY 1, 2 -- which leaves the pages of the index full
    ), blobs AS (
        INSERT INTO {Blob._meta.db_table} (trace_id, holds_logs, size, data)
        SELECT id, spans = 0, size, data FROM traces JOIN sent USING (trace_id)
    ), merges AS (
        INSERT INTO {PendingMerge._meta.db_table} (trace_id)
        SELECT id FROM traces WHERE revision >= {_MIN_BLOBS_TO_MERGE} ON CONFLICT DO NOTHING
    ), counts AS ({tallies.ADD_COUNTS})
    SELECT trace_id, id, is_due FROM traces
"""


@dataclass(frozen=True, slots=True)
class _NewBlob:
    """What one request adds to one trace."""

    data: bytes
    size: int
    spans: int = 0
    complete: bool = False


def store_traces(project: Project, request: TracesRequest, *, from_file: bool = False) -> Receipt:
    """Redact and store the spans that are new. A file's traces are complete even with no root."""
    receipt, redactor = Receipt(), _redactor(project)

    def pack(items: Iterable[Item]) -> _NewBlob:
        spans = [span for _, _, span in items]
        # A remote parent may be exported elsewhere, so it is not waited for.
        complete = from_file or any(map(is_root, spans)) or any(map(has_remote_parent, spans))
        encoded = redactor.encode(sorting.request_of_spans(items))
        return _NewBlob(zstd.compress(encoded), len(encoded), len(spans), complete)

    secret = project.redaction_key.encode()
    traces = sorting.sort_spans(request, receipt, settings.MAX_ATTRIBUTE_DEPTH, secret)
    return _store(project, traces, receipt, pack, _span_counts, from_file=from_file)


def store_logs(project: Project, request: LogsRequest, *, from_file: bool = False) -> Receipt:
    """Redact and store the GenAI events that are new, whether or not their spans have come."""
    receipt, redactor = Receipt(), _redactor(project)

    def pack(items: Iterable[Item]) -> _NewBlob:
        encoded = redactor.encode(sorting.request_of_logs(items))
        return _NewBlob(zstd.compress(encoded), len(encoded))

    agent_events = take_agent_events(request)
    secret = project.redaction_key.encode()
    traces = sorting.sort_logs(request, receipt, settings.MAX_ATTRIBUTE_DEPTH, secret)
    receipt = _store(project, traces, receipt, pack, _log_counts, from_file=from_file)
    if agent_events.resource_spans:
        receipt.add(store_traces(project, agent_events, from_file=from_file))
    return receipt


def _store(
    project: Project,
    traces: ByTrace,
    receipt: Receipt,
    pack: Callable[[Iterable[Item]], _NewBlob],
    counts: Callable[[Receipt], tallies.Counts],
    *,
    from_file: bool,
) -> Receipt:
    attempts_left = _ATTEMPTS
    is_small = sum(map(len, traces.values())) <= _SMALL_REQUEST
    while True:
        if not is_small or attempts_left < _ATTEMPTS:
            traces = _without_stored(project, traces, receipt)
        receipt.stored = sum(map(len, traces.values()))
        if not traces:
            tallies.add(project, counts(receipt))
            return receipt
        blobs = _within_limit(pack(items.values()) for items in traces.values())
        try:
            written = _write(traces, blobs, tallies.values_for(project, counts(receipt)), from_file)
            break
        except IntegrityError as error:
            attempts_left -= 1
            if not (attempts_left and isinstance(error.__cause__, UniqueViolation)):
                raise
    receipt.trace_pks |= {trace_id: pk for trace_id, pk, _ in written}
    if not from_file and any(is_due for _, _, is_due in written):
        transaction.on_commit(lambda: wake_soon(receipt.stored), robust=True)
    return receipt


def _without_stored(project: Project, traces: ByTrace, receipt: Receipt) -> ByTrace:
    sent = [{"trace_id": trace_id, "keys": list(items)} for trace_id, items in traces.items()]
    values = {"project": project.pk, "traces": msgspec.json.encode(sent).decode()}
    for trace_id, pk, keys in sql.run(_STORED_KEYS, values):
        receipt.trace_pks[trace_id] = pk
        receipt.duplicates += len(keys)
        for key in keys:
            del traces[trace_id][key]
    return {trace_id: items for trace_id, items in traces.items() if items}


def _within_limit(blobs: Iterable[_NewBlob]) -> list[_NewBlob]:
    """Each trace gets its own copy of the resource, so a small request could become huge."""
    limit = _MAX_GROWTH * settings.MAX_REQUEST_BYTES
    taken, size = [], 0
    for blob in blobs:
        size += blob.size
        if size > limit:
            raise TooLargeError(limit, "with its resource repeated for each trace")
        taken.append(blob)
    return taken


def _write(
    traces: ByTrace, blobs: list[_NewBlob], counts: dict[str, Any], from_file: bool
) -> list[Any]:
    sent = [
        {
            "trace_id": trace_id,
            "keys": list(items),
            "spans": blob.spans,
            "complete": blob.complete,
            "size": blob.size,
        }
        for (trace_id, items), blob in zip(traces.items(), blobs, strict=True)
    ]
    values = {
        **counts,
        "traces": msgspec.json.encode(sent).decode(),
        "blobs": [blob.data for blob in blobs],
        "quiet": timedelta(seconds=settings.QUIET_SECONDS),
        "from_file": from_file,
    }
    # One statement commits by itself. Inside a caller's transaction it needs a savepoint.
    with transaction.atomic() if connection.in_atomic_block else nullcontext():
        return sql.run(_WRITE, values, prepare=True)


def _redactor(project: Project) -> Redactor:
    mapped = project.settings_json.get("attribute_names", {}).values()
    return Redactor(redactor_of(project), project.keep_content, frozenset(mapped))


def _span_counts(receipt: Receipt) -> tallies.Counts:
    return {
        Kind.SPANS_TAKEN: (receipt.stored, ""),
        Kind.SPANS_DUPLICATE: (receipt.duplicates, ""),
        Kind.SPANS_REFUSED: (receipt.refused, receipt.reason),
    }


def _log_counts(receipt: Receipt) -> tallies.Counts:
    return {
        Kind.LOG_RECORDS_TAKEN: (receipt.stored, ""),
        Kind.LOG_RECORDS_DUPLICATE: (receipt.duplicates, ""),
        Kind.LOG_RECORDS_DROPPED: (receipt.dropped, ""),
        Kind.LOG_RECORDS_REFUSED: (receipt.refused, receipt.reason),
    }
