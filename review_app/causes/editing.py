"""Changing a project's list of causes. Every review is kept, and every key keeps working."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet

from traces_app.database.pending import lock_traces, mark_pending
from traces_app.database.ungrouped import queue_for_grouping
from traces_app.entries.causes import add_cause, causes_by_key, project_causes
from traces_app.entries.reviews import summarise_reviews
from traces_app.jobs.requesting import request_job
from traces_app.models import Cause, Project, Review, Run, Trace
from traces_app.redaction import redacted
from traces_app.text import preview
from traces_app.vocabulary import CauseGroup

NAME_LENGTH = 100
DESCRIPTION_LENGTH = 200


def listed_causes(project: Project) -> list[Any]:
    """Every cause, annotated with its `run_count`."""
    project_causes(project)
    counted = project.causes.select_related("merged_into").annotate(run_count=Count("runs"))
    return list(counted.order_by("pk"))


@transaction.atomic
def create_cause(
    project: Project, name: str, group: str, description: str = "", key: str = ""
) -> Cause:
    causes = _locked_list(project)
    if key in causes:
        raise ValidationError(f"The key {key} belongs to “{causes[key].name}”.")
    name = _free_name(redacted(project, name), causes)
    return add_cause(project, name, CauseGroup(group), description=description, key=key)


@transaction.atomic
def change_cause(project: Project, key: str, **changes: Any) -> Cause:
    """Set any of `name`, `description`, `group` and `archived`.

    A merged cause that is restored comes back empty: its reviews stay where they went.
    """
    causes = _locked_list(project)
    cause = causes.pop(key)
    changes |= {
        text: redacted(project, changes[text]) for text in changes.keys() & {"name", "description"}
    }
    marked_wrong_choice = marks_wrong_choice(cause)
    was_merged, name = cause.merged_into_id, cause.name
    cause.group = changes.get("group", cause.group)
    cause.description = preview(changes.get("description", cause.description), DESCRIPTION_LENGTH)
    cause.archived = changes.get("archived", cause.archived)
    if not cause.archived:
        cause.merged_into = None
    if changes.get("name", name) != name or was_merged != cause.merged_into_id:
        cause.name = _free_name(changes.get("name", name), causes)
    cause.save()
    if marked_wrong_choice != marks_wrong_choice(cause):
        mark_pending(_traces_reviewed_as(cause).values_list("pk", flat=True))
    if cause.name != name:  # its issues are named after it
        queue_for_grouping(project, _runs_with(cause))
        request_job(project, "issues")
    return cause


@transaction.atomic
def merge_cause(project: Project, key: str, into: str) -> Cause:
    """Move every review of one cause to another, and return that one. The old key stands for it."""
    causes = _locked_list(project)
    source, target = causes[key], causes_by_key(project).get(into)
    if target is None:
        raise ValidationError(f"There is no cause {preview(into)!r} to merge into.")
    if source.merged_into_id:
        raise ValidationError(f"“{source.name}” has been merged already.")
    if source == target:
        raise ValidationError("A cause cannot be merged into itself.")
    if target.archived:
        raise ValidationError(f"“{target.name}” is archived. Restore it first.")
    traces = lock_traces(_traces_reviewed_as(source).values_list("pk", flat=True))
    Review.objects.filter(cause=source).update(cause=target)
    queue_for_grouping(project, _runs_with(source))
    Run.objects.filter(cause=source).update(cause=target)
    source.opinions.update(cause=target)
    of_its_issues = project.issue_keys.filter(source__in=["review", "opinion"], kind=source.key)
    of_its_issues.update(kind=target.key)
    followers = project.causes.filter(Q(pk=source.pk) | Q(merged_into=source))
    followers.update(merged_into=target, archived=True)

    # Reviewers who disagreed may agree after the merge, which can change the deciding review.
    current = Review.objects.filter(trace__in=traces, replaced_at=None).order_by()
    tallies = current.values("trace__run").annotate(reviews=Count("pk")).filter(reviews__gt=1)
    contested = list(tallies.values_list("trace__run", flat=True))
    summarise_reviews(contested)
    mark_pending(contested if marks_wrong_choice(source) == marks_wrong_choice(target) else traces)
    request_job(project, "issues")
    return target


def _locked_list(project: Project) -> dict[str, Cause]:
    """Locks the project, so that two merges at once cannot form a cycle."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    return {cause.key: cause for cause in project_causes(project)}


def _free_name(name: str, others: dict[str, Cause]) -> str:
    name = preview(name, NAME_LENGTH)
    if not name:
        raise ValidationError("A cause needs a name.")
    for other in others.values():
        if other.name.casefold() == name.casefold() and not other.merged_into_id:
            way_out = "Restore it" if other.archived else "Use it or merge into it"
            raise ValidationError(
                f"There is a cause “{other.name}” already. {way_out}, or choose another name."
            )
    return name


def marks_wrong_choice(cause: Cause) -> bool:
    """Whether the origin of a review with this cause counts against action selection."""
    return cause.group == CauseGroup.ACTION_SELECTION


def _runs_with(cause: Cause) -> set[int]:
    """By a review or by the judge's opinion."""
    return {pk for rows in (cause.runs, cause.opinions) for pk in rows.values_list("pk", flat=True)}


def _traces_reviewed_as(cause: Cause) -> QuerySet[Trace]:
    """All traces of the runs with a current review that names the cause."""
    runs = cause.reviews.filter(replaced_at=None).order_by().values("trace__run")
    return Trace.objects.filter(run__in=runs)
