"""Stores what the readers yield, in batches, by the same code as spans from the network."""

from array import array
from collections.abc import Iterable
from datetime import UTC, datetime

from django.db import transaction

from ingest.importers.reading import Opened
from ingest.importers.report import Report
from ingest.importers.shapes import Attribution, Item, Place, Problem, Score, Verdict
from ingest.importers.waiting import keep_waiting
from ingest.otlp.messages import LogsRequest, TracesRequest
from ingest.storage import Receipt, store_logs, store_traces
from traces_app.entries import add_score, trace_named
from traces_app.models import Project
from traces_app.pending import lock_traces, wake_analysis
from traces_app.text import label, storable

BATCH_BYTES = 4 * 2**20
BATCH_ENTRIES = 1000


def store(project: Project, items: Iterable[tuple[Place, Item | Opened]], report: Report) -> array:
    """Returns the traces that the items hold. Verdicts and labels are left for `settle`."""
    batch = _Batch(project, report)
    for place, item in items:
        batch.add(place, item)
    batch.flush()
    return batch.trace_pks


class _Batch:
    def __init__(self, project: Project, report: Report) -> None:
        self._project = project
        self._report = report
        self.trace_pks = array("q")  # eight bytes a trace is all that grows with the import
        self._start()

    def _start(self) -> None:
        self._spans = TracesRequest()
        self._scores: list[Score] = []
        self._waiting: list[tuple[Place, Verdict | Attribution]] = []
        self._size = 0
        self._place: Place | None = None

    def add(self, place: Place, item: Item | Opened) -> None:
        if isinstance(item, TracesRequest | LogsRequest):
            self._add_request(place, item)
        elif isinstance(item, Score):
            self._scores.append(item)
        elif isinstance(item, Verdict | Attribution):
            self._waiting.append((place, item))
        elif isinstance(item, Problem):
            self._report.add_problem(place, item.message)
            self._report.over_limit |= item.over_limit
        elif item.format is None:
            self._report.skipped_files += 1
        else:
            self._report.files[item.format] = self._report.files.get(item.format, 0) + 1
        if self._size >= BATCH_BYTES or len(self._scores) + len(self._waiting) >= BATCH_ENTRIES:
            self.flush()

    def _add_request(self, place: Place, request: TracesRequest | LogsRequest) -> None:
        self._place = self._place or place
        self._size += request.ByteSize()
        if isinstance(request, TracesRequest):
            self._spans.MergeFrom(request)
        else:
            # Equal log records count twice within a request, so requests must stay apart.
            self._count_logs(store_logs(self._project, request, from_file=True), place)

    def flush(self) -> None:
        if self._spans.resource_spans and self._place:
            receipt = store_traces(self._project, self._spans, from_file=True)
            self._report.new_spans += receipt.stored
            self._report.known_spans += receipt.duplicates
            self.trace_pks.extend(receipt.trace_pks.values())
            self._note_refusals(receipt, self._place)
        for score in self._scores:
            _add_once(self._project, score)
        self._report.scores += len(self._scores)
        keep_waiting(self._project, self._waiting)
        if self._size:
            transaction.on_commit(wake_analysis, robust=True)
        self._start()

    def _count_logs(self, receipt: Receipt, place: Place) -> None:
        self._report.log_records += receipt.stored + receipt.duplicates
        self._note_refusals(receipt, place)

    def _note_refusals(self, receipt: Receipt, place: Place) -> None:
        if receipt.refused:
            self._report.add_problem(place, f"From here on, {receipt.reason}")


@transaction.atomic
def _add_once(project: Project, score: Score) -> None:
    trace = trace_named(project, score.trace_id)
    lock_traces([trace.pk])
    when = (
        {"created_at": datetime.fromtimestamp(score.given_ns / 1e9, UTC)} if score.given_ns else {}
    )
    same = trace.scores.filter(name=label(score.name), source=label(score.source), **when)
    if not same.filter(value=score.value, comment=storable(score.comment)).exists():
        added = add_score(
            trace, score.name, score.value, source=score.source, comment=score.comment
        )
        if when:
            trace.scores.filter(pk=added.pk).update(**when)
