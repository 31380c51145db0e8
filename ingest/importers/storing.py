"""Stores what the readers yield, in batches, by the same code as spans from the network."""

from array import array
from collections.abc import Iterable, Sequence

import msgspec
from django.db import transaction

from ingest.exporting.issues import restore_issues
from ingest.exporting.restoring import (
    restore_arrivals,
    restore_chances,
    restore_entries,
    restore_project,
    without_secrets,
)
from ingest.exporting.saved import SavedProject, SavedTrace
from ingest.importers.columns import Columns, Meaning, score_name
from ingest.importers.history import recording
from ingest.importers.reading import Opened
from ingest.importers.report import Report, Table, listed
from ingest.importers.shapes import Attribution, Caution, Item, Place, Problem, Score, Verdict
from ingest.importers.waiting import keep_waiting, waiting_entry
from ingest.models import Import, WaitingEntry
from ingest.otlp.messages import LogsRequest, TracesRequest, item_lists
from ingest.storage import Receipt, store_logs, store_traces
from traces_app.database.pending import lock_traces, wake_analysis
from traces_app.entries.entering import add_score, score_texts, trace_named
from traces_app.models import Project
from traces_app.redaction import redacted
from traces_app.text import counted, preview

BATCH_BYTES = 4 * 2**20
BATCH_ENTRIES = 1000
_MOST_FILE_NAMES = 3


def store(
    source: Import,
    items: Iterable[tuple[Place, Item | Opened]],
    report: Report,
    *,
    as_admin: bool,
    confirm_generic: bool = False,
) -> Sequence[int]:
    """Returns the keys of the stored traces. Verdicts and labels wait for `applying.settle`.

    With `confirm_generic`, a table with only generic headings waits until a person confirms it.
    """
    writer = _Writer(source, report, as_admin, confirm_generic)
    for place, item in items:
        writer.add(place, item)
    writer.finish()
    return writer.trace_pks


class _Writer:
    def __init__(
        self, source: Import, report: Report, as_admin: bool, confirm_generic: bool
    ) -> None:
        self._source = source
        self._project = source.project
        self._report = report
        self._as_admin = as_admin
        self._confirm_generic = confirm_generic
        self._tables: dict[Columns, int] = {}  # the index of each in the report's tables
        self._file_names: list[str] = []
        self._last_file_with_spans: str | None = None
        self._last_cut_file: str | None = None
        self.trace_pks = array("q")  # compact, because it grows with the import
        self._start_batch()

    def _start_batch(self) -> None:
        self._spans = TracesRequest()
        self._size = 0
        self._first_place: Place | None = None
        self._entries: list[Score | SavedTrace] = []
        self._waiting: list[WaitingEntry] = []

    def add(self, place: Place, item: Item | Opened) -> None:
        report = self._report
        match item:
            case TracesRequest():
                self._first_place = self._first_place or place
                self._last_file_with_spans = place.file
                self._size += item.ByteSize()
                self._spans.MergeFrom(item)
                self._report_if_cut_short()
            case LogsRequest():  # never merged: equal records count twice within one request
                receipt = store_logs(self._project, item, from_file=True)
                report.log_records += receipt.stored + receipt.duplicates
                report.new_log_records += receipt.stored
                self._note_refusals(receipt, place)
            case Score():
                self._entries.append(item)
            case SavedTrace() | SavedProject():
                self._add_exported(place, item)
            case Verdict() | Attribution():
                self._add_waiting(place, item)
            case Problem():
                report.add_problem(place, item.message)
                report.over_limit |= item.over_limit
                if "cut short" in item.message:
                    self._last_cut_file = place.file
                    self._report_if_cut_short()
            case Caution():
                report.add_warning(place, item.message)
            case Opened(None):
                report.add_skipped(place)
            case Opened(str(name)):
                report.files[name] = report.files.get(name, 0) + 1
                if len(self._file_names) < _MOST_FILE_NAMES:
                    self._file_names.append(self._redacted(place.file.rpartition("/")[2]))
        if self._size >= BATCH_BYTES or len(self._entries) + len(self._waiting) >= BATCH_ENTRIES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        more = sum(self._report.files.values()) - len(self._file_names)
        names = self._file_names + [counted(more, "other file")] * (more > 0)
        self._source.files = listed(names) if names else ""
        self._source.tables = msgspec.to_builtins(self._report.tables)
        self._source.save(update_fields=["files", "tables"])

    def _report_if_cut_short(self) -> None:
        """A reader may report the cut before or after it yields the file's spans."""
        if self._last_cut_file is not None and self._last_cut_file == self._last_file_with_spans:
            self._report.cut_files.append(self._last_cut_file)
            self._last_cut_file = None

    def _add_exported(self, place: Place, item: SavedTrace | SavedProject) -> None:
        try:
            item = without_secrets(self._project, item)
        except msgspec.ValidationError:
            self._report.add_problem(place, "Its entries are left out: an id in them is a secret")
            return
        if isinstance(item, SavedTrace):
            self._entries.append(item)
            return
        if not restore_project(self._project, item, with_settings=self._as_admin):
            self._report.other_settings = True
            self._report.settings_need_admin = not self._as_admin
        for warning in restore_issues(self._project, item.issues):
            self._report.add_warning(place, warning)

    def _add_waiting(self, place: Place, item: Verdict | Attribution) -> None:
        table, unconfirmed = None, False
        if isinstance(item, Verdict) and item.columns:
            table = self._note_table(place, item, item.columns)
            unconfirmed = self._confirm_generic and item.columns.is_generic
        self._report.unconfirmed += unconfirmed
        self._waiting.append(waiting_entry(self._source, place, item, table, unconfirmed))

    def _note_table(self, place: Place, verdict: Verdict, columns: Columns) -> int:
        tables = self._report.tables
        if columns not in self._tables:
            self._tables[columns] = len(tables)
            read = {self._redacted(heading): meaning.value for heading, meaning in columns.read}
            ignored = [self._redacted(heading) for heading in columns.ignored]
            tables.append(Table(self._redacted(place.file), read, ignored, columns.is_export))
        if not verdict.outcome and columns.outcome_may_be_score:
            heading = columns.heading(Meaning.OUTCOME) or ""
            if score_name(heading) in verdict.scores:
                tables[self._tables[columns]].columns[self._redacted(heading)] = Meaning.SCORE.value
        return self._tables[columns]

    def _redacted(self, name: str) -> str:
        return preview(redacted(self._project, name))

    def _flush(self) -> None:
        trace_ids = {span.trace_id.hex() for spans in item_lists(self._spans) for span in spans}
        with recording(self._source, trace_ids | {entry.trace_id for entry in self._entries}):
            # Entries go first, so that their traces are analysed only once.
            if saved := [entry for entry in self._entries if isinstance(entry, SavedTrace)]:
                restore_arrivals(self._project, saved)
                restore_chances(self._project, saved)
            for entry in self._entries:
                self._store_entry(entry)
            if self._first_place:
                self._store_spans(self._first_place)
        keep_waiting(self._project, self._waiting)
        self._start_batch()

    def _store_spans(self, place: Place) -> None:
        receipt = store_traces(self._project, self._spans, from_file=True)
        self._report.new_spans += receipt.stored
        self._report.known_spans += receipt.duplicates
        self.trace_pks.extend(receipt.trace_pks.values())
        self._note_refusals(receipt, place)
        transaction.on_commit(wake_analysis, robust=True)

    def _store_entry(self, entry: Score | SavedTrace) -> None:
        if isinstance(entry, Score):
            _add_score_once(self._project, entry)
            self._report.scores += 1
        else:
            restore_entries(self._project, entry, over_reviews=self._as_admin)
            self._report.reviews += sum(not review.replaced_at for review in entry.reviews)

    def _note_refusals(self, receipt: Receipt, place: Place) -> None:
        if receipt.refused:
            self._report.add_problem(place, f"From here on, {receipt.reason}")


@transaction.atomic
def _add_score_once(project: Project, score: Score) -> None:
    trace = trace_named(project, score.trace_id)
    lock_traces([trace.pk])
    when = {"created_at": score.given_at} if score.given_at else {}
    texts = score_texts(project, score.name, score.source, score.comment)
    if not trace.scores.filter(value=score.value, **texts, **when).exists():
        added = add_score(trace, value=score.value, **texts)
        if when:
            trace.scores.filter(pk=added.pk).update(**when)
