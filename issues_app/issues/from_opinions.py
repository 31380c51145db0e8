"""Failures that only the judge noticed, as sightings, by cause and by the tool at the origin."""

from collections.abc import Iterator, Sequence

from django.db.models import Q

from issues_app.issues.from_findings import HANDED_OVER
from issues_app.issues.sightings import Sighting
from traces_app.entries.reviews import steps_of_anchors
from traces_app.filtering.opinion_filters import has_current_opinion, has_opinion
from traces_app.models import IssueKey, Opinion, Project, Run, Step
from traces_app.vocabulary import FindingKind, Outcome

_NO_CAUSE = "no_cause"
# The rules report these only because they were told that the run failed.
_FOLLOW_FROM_THE_OUTCOME = (FindingKind.PREMATURE_STOP, HANDED_OVER)


def sightings(
    _project: Project, runs: Sequence[Run], found: Sequence[Sighting]
) -> Iterator[Sighting]:
    noticed = {
        sighting.run_pk
        for sighting in found
        if not sighting.is_minor and sighting.kind not in _FOLLOW_FROM_THE_OUTCOME
    }
    others = {run.pk: run for run in runs if run.pk not in noticed}
    failures = Opinion.objects.filter(trace__in=list(others), outcome=Opinion.Outcome.FAILURE)
    opinions = [each for each in failures.select_related("cause") if _stands(each, others[each.pk])]
    if not opinions:
        return
    anchors = {each.pk: [each.origin_anchor] for each in opinions if each.origin_anchor}
    origins = {pk: step for (pk, _), step in steps_of_anchors(anchors).items()}
    tools = dict(Step.objects.filter(pk__in=list(origins.items())).values_list("run", "tool"))
    for opinion in opinions:
        cause, tool = opinion.cause, tools.get(opinion.pk) or ""
        title = f"The judge suspects: {cause.name}" if cause else "The judge suspects a failure"
        kind = cause.key if cause else _NO_CAUSE
        yield Sighting(
            opinion.pk,
            kind,
            tool,
            origins.get(opinion.pk),
            f"{title}, at {tool}" if tool else title,
        )


def could_show(project: Project, _key: IssueKey) -> Q:
    """A run that the judge has not read says nothing about a fix."""
    return has_current_opinion() & ~has_opinion(project, Opinion.Outcome.UNSURE)


def _stands(opinion: Opinion, run: Run) -> bool:
    """A pass overrules it, and so does a review that names another cause."""
    is_current = opinion.step_count >= run.step_count
    return (
        is_current and run.outcome != Outcome.SUCCESS and run.cause_id in (None, opinion.cause_id)
    )
