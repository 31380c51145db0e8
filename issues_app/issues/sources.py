"""Where issues come from. The names are stored in `IssueKey.source`."""

from collections.abc import Sequence

from issues_app.issues import from_findings, from_opinions, from_reviews, from_steps
from issues_app.issues.sightings import Sighting, Source
from traces_app.models import Project, Run

SOURCES = {
    "finding": Source(from_findings.sightings, from_findings.could_show),
    "opinion": Source(from_opinions.sightings, from_opinions.could_show, is_judgement=True),
    "steps": Source(from_steps.sightings, from_steps.could_show),
    "review": Source(
        from_reviews.sightings, from_reviews.could_show, is_judgement=True, min_runs=2
    ),
}


def sightings_in(project: Project, runs: Sequence[Run]) -> list[tuple[str, Sighting]]:
    """All that these runs show, each with the name of its source."""
    found: list[tuple[str, Sighting]] = []
    for name, source in SOURCES.items():
        so_far = [sighting for _, sighting in found]
        found += [(name, sighting) for sighting in source.sightings(project, runs, so_far)]
    return found
