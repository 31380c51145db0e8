"""Verdicts and labels from files, which wait as rows until the runs that they name are found.

So it does not matter whether they come before or after their runs, or in another import.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import QuerySet

from ingest.importers.ids import TRACE_BYTES, any_id, derived_id, own_id
from ingest.importers.shapes import Attribution, Place, Verdict
from ingest.models import Import, WaitingEntry
from traces_app.models import Project
from traces_app.redaction import redacted, redactor_of
from traces_app.text import label, storable_value

MAX_WAIT = timedelta(days=7)


def waiting_entry(
    source: Import, place: Place, entry: Verdict | Attribution, table: int | None, unconfirmed: bool
) -> WaitingEntry:
    """An unsaved row. Its ids are redacted as those in spans are, so the two still match."""
    project, trace_id = source.project, entry.target.trace_id
    plain = _storable(project, entry)
    target = plain["target"]
    return WaitingEntry(
        project=project,
        source=source,
        table=table,
        unconfirmed=unconfirmed,
        # An unconfirmed entry must not replace an equal one that was confirmed.
        digest=derived_id(16, [plain, source.pk] if unconfirmed else plain).hex(),
        entry=plain,
        place=msgspec.to_builtins(replace(place, file=redacted(project, place.file))),
        trace_id=trace_id and any_id(TRACE_BYTES, trace_id).hex(),
        conversation=target["conversation"] and label(target["conversation"]),
        task_id=target["task_id"] and label(target["task_id"]),
    )


def _storable(project: Project, entry: Verdict | Attribution) -> dict[str, Any]:
    if isinstance(entry, Verdict):
        entry = replace(entry, columns=None, comment=entry.comment if project.keep_content else "")
    plain = storable_value(msgspec.to_builtins(entry))
    target, redactor = plain["target"], redactor_of(project)
    names = ["conversation", "task_id", "task_type", "variant"]
    if not own_id(TRACE_BYTES, target["trace_id"] or ""):
        names.append("trace_id")
    target |= {name: redactor.redact_all(target[name]) for name in names}
    texts = plain.keys() & {"task_type", "scores", "comment", "note"}
    return plain | {name: redactor.redact_all(plain[name]) for name in texts}


def keep_waiting(project: Project, rows: Sequence[WaitingEntry]) -> None:
    """An entry that comes again moves to the end, because the last one about a run counts."""
    latest = list({row.digest: row for row in reversed(rows)}.values())[::-1]
    if latest:
        digests = [row.digest for row in latest]
        WaitingEntry.objects.filter(project=project, digest__in=digests).delete()
        WaitingEntry.objects.bulk_create(latest, ignore_conflicts=True)


def waiting_in(project: Project) -> QuerySet[WaitingEntry]:
    """The entries that wait only for their runs."""
    return WaitingEntry.objects.filter(project=project, unconfirmed=False)


def entry_of(row: WaitingEntry) -> Verdict | Attribution:
    if "credit" in row.entry:
        return msgspec.convert(row.entry, Attribution)
    return msgspec.convert(row.entry, Verdict)


def described(row: WaitingEntry) -> dict[str, Any]:
    """For the list of waiting verdicts, on its page and in the API."""
    entry = entry_of(row)
    if isinstance(entry, Attribution):
        says = [f"a review by {entry.credit}"]
    else:
        scores = [f"{name} {value:g}" for name, value in entry.scores.items()]
        task_type = f"task type {entry.task_type}" if entry.task_type else ""
        says = [entry.outcome or "", task_type, *scores]
    return {
        "id": row.pk,
        "place": str(Place(**row.place)),
        "run": entry.target.trace_id or entry.target.conversation or entry.target.task_id,
        "says": ", ".join(filter(None, says)),
        "expires_at": row.created_at + MAX_WAIT,
    }
