"""The judge's settings and replies in an export. Its address, and the consent to it, stay out."""

from typing import Any

import msgspec
from django.db import transaction

from ingest.exporting.saved import SavedJudge, SavedReply, SavedTrace
from traces_app.database.pending import lock_traces, mark_pending
from traces_app.entries.causes import add_cause
from traces_app.entries.entering import trace_named
from traces_app.models import Answer, JudgeSettings, Opinion, Project
from traces_app.redaction import redacted
from traces_app.text import storable_value


def saved_judge(project: Project) -> SavedJudge | None:
    stored = JudgeSettings.objects.filter(project=project).first()
    return msgspec.convert(stored, SavedJudge, from_attributes=True) if stored else None


def restore_judge(project: Project, saved: SavedJudge | None) -> None:
    """The judge stays off until an admin of this project turns it on."""
    if saved is None:
        return
    criteria = saved.success_criteria.items()
    saved.success_criteria = {redacted(project, k): redacted(project, text) for k, text in criteria}
    JudgeSettings.objects.get_or_create(project=project, defaults=msgspec.to_builtins(saved))


@transaction.atomic
def restore_replies(project: Project, saved: SavedTrace) -> None:
    """An opinion or an answer that the run already has is kept."""
    trace = trace_named(project, saved.trace_id)
    lock_traces([trace.pk])
    changed = False
    if opinion := saved.opinion:
        fields = _fields(project, opinion)
        if cause := opinion.cause:
            fields["cause"] = add_cause(
                project, cause.name, cause.group, description=cause.description, key=cause.key
            )
        changed = Opinion.objects.get_or_create(trace=trace, defaults=fields)[1]
    for answer in saved.answers:
        fields = _fields(project, answer)
        question = fields.pop("question")
        changed |= Answer.objects.get_or_create(trace=trace, question=question, defaults=fields)[1]
    if changed:
        mark_pending([trace.pk])


def _fields(project: Project, reply: SavedReply) -> dict[str, Any]:
    fields: dict[str, Any] = storable_value(msgspec.to_builtins(reply))
    for name in ("reason", "quote"):
        fields[name] = redacted(project, fields[name]) if project.keep_content else ""
    return fields
