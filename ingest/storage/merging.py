"""Joins the slivers of a trace that has gone quiet, which then take a fraction of the disk."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from ingest.otlp.compression import zstd
from ingest.storage.writing import SLIVERS_WORTH_MERGING
from traces_app.models import Blob, PendingMerge
from traces_app.pending import lock_traces

QUIET_TIME = timedelta(minutes=1)
MAX_MERGED_BYTES = 16 * 1024 * 1024  # before compression
_BATCH_TRACES = 100
_LEVEL = 6


def merge_quiet_traces(seconds: float) -> bool:
    """Merge for about this long, and say whether more is waiting."""
    deadline = time.monotonic() + seconds
    quiet = PendingMerge.objects.filter(trace__last_received_at__lt=Now() - QUIET_TIME)
    while trace_pks := list(quiet.values_list("pk", flat=True)[:_BATCH_TRACES]):
        # What arrives from here on finds the trace off the list, and puts it back.
        quiet.filter(pk__in=trace_pks).delete()
        for trace_pk in trace_pks:
            merge_trace(trace_pk)
        if time.monotonic() > deadline:
            return True
    return False


def merge_trace(trace_pk: int) -> None:
    blobs = Blob.objects.filter(trace=trace_pk).order_by("pk")
    slivers = list(blobs.values_list("pk", "holds_logs", "size"))
    if len(slivers) < SLIVERS_WORTH_MERGING:
        return
    for holds_logs in (False, True):
        sizes = {pk: size for pk, logs, size in slivers if logs == holds_logs}
        for group in _groups(sizes):
            if len(group) > 1:
                _replace(trace_pk, holds_logs, group)


def _groups(sizes: dict[int, int]) -> Iterator[list[int]]:
    group: list[int] = []
    total = 0
    for pk, size in sizes.items():
        if total + size > MAX_MERGED_BYTES:
            yield group
            group, total = [], 0
        group.append(pk)
        total += size
    yield group


def _replace(trace_pk: int, holds_logs: bool, group: list[int]) -> None:
    """Only the blobs that were read are replaced, so one that arrives meanwhile is safe."""
    blobs = Blob.objects.filter(pk__in=group).order_by("pk")
    parts = list(blobs.values_list("data", flat=True))
    encoded = b"".join(map(zstd.decompress, parts))  # protobuf messages merge by concatenation
    data = zstd.compress(encoded, _LEVEL)
    with transaction.atomic():
        lock_traces([trace_pk])
        if blobs.count() == len(group):  # unless another worker has merged or deleted them
            blobs.filter(pk=group[0]).update(size=len(encoded), data=data)
            blobs.exclude(pk=group[0]).delete()
