"""Takes the runs of an export a batch at a time."""

from array import array
from collections.abc import Iterator
from operator import itemgetter

from django.db.models import QuerySet

from traces_app.database.bulk import batches_by_size
from traces_app.models import Run


def batches(runs: QuerySet[Run], size: int) -> Iterator[list[int]]:
    """Their keys, all taken at the start, so that new arrivals neither repeat nor displace one."""
    pks = array("q", runs.values_list("pk", flat=True).iterator(10_000))
    for start in range(0, len(pks), size):
        yield pks[start : start + size].tolist()


def batches_of_spans(runs: QuerySet[Run], spans: int) -> Iterator[list[int]]:
    """As `batches`, with at most this many spans in each. A longer run is alone."""
    pks, sizes = array("q"), array("q")
    for pk, size in runs.values_list("pk", "span_count").iterator(10_000):
        pks.append(pk)
        sizes.append(size)
    for batch in batches_by_size(zip(pks, sizes, strict=True), itemgetter(1), spans):
        yield [pk for pk, _ in batch]
