"""The causes that reviewers named, as sightings.

A default cause is broad, so it is divided by the tool at its origin. A team's own is not.
"""

from collections.abc import Iterator, Sequence

from django.db.models import Q

from issues_app.issues.from_findings import ENDINGS, shell_of
from issues_app.issues.sightings import Sighting
from traces_app.entries.causes import DEFAULT_CAUSES, WRONG_GRADE
from traces_app.models import IssueKey, Project, Run, Step
from traces_app.vocabulary import Outcome, OutcomeBasis

_BROAD_CAUSES = {key for group in DEFAULT_CAUSES.values() for key in group} - {WRONG_GRADE}


def sightings(
    project: Project, runs: Sequence[Run], found: Sequence[Sighting]
) -> Iterator[Sighting]:
    """A review that blames the step of a finding confirms that problem, and adds no second one."""
    reviewed = [run for run in runs if run.cause_id and run.outcome != Outcome.SUCCESS]
    if not reviewed:
        return
    explained = {
        (sighting.run_pk, step)
        for sighting in found
        if sighting.kind not in ENDINGS and not sighting.is_minor
        for step in (sighting.step, *sighting.related_steps)
    }
    causes = project.causes.in_bulk()
    origins = [(run.pk, run.origin_step) for run in reviewed if run.origin_step]
    tools = dict(Step.objects.filter(pk__in=origins).values_list("run", "tool"))
    for run in reviewed:
        if (run.pk, run.origin_step) not in explained:
            cause = causes[run.cause_id]
            tool = (tools.get(run.pk) or "") if cause.key in _BROAD_CAUSES else ""
            tool = shell_of(tool) or tool
            title = f"{cause.name}, at {tool}" if tool else cause.name
            yield Sighting(run.pk, cause.key, tool, run.origin_step, title)


def could_show(_project: Project, _key: IssueKey) -> Q:
    """The runs that someone read, and either diagnosed or passed."""
    return Q(reviewed=True) | Q(outcome_basis=OutcomeBasis.REVIEWER, outcome=Outcome.SUCCESS)
