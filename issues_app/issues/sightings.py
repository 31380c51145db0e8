"""What a source of issues must provide."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from traces_app.models import IssueKey, Project, Run

MIN_RUNS = 3
NO_RUN = Q(pk__in=[])
ANY_RUN = Q(pk__isnull=False)  # an empty Q would vanish from an OR


class Sighting(NamedTuple):
    """A run shows a problem. Sightings of one kind and subject, with similar errors, are alike."""

    run_pk: int
    kind: str
    subject: str = ""  # such as a tool, or the name of a check
    step: int | None = None
    title: str = ""  # it must not quote the run, because it outlasts the run
    error: str = ""  # the run's own words, which the title may add while the run exists
    related_steps: frozenset[int] = frozenset()  # the other steps that belong to this problem
    is_minor: bool = False  # the agent got past it, so it counts only if the run is known to fail


@dataclass(frozen=True)
class Source:
    # It is given what the sources before it found, so that it need not report a problem twice.
    sightings: Callable[[Project, Sequence[Run], Sequence[Sighting]], Iterable[Sighting]]
    # The runs in which the key's problem would have been noticed. Only they can verify a fix.
    could_show: Callable[[Project, IssueKey], Q]
    is_judgement: bool = False  # it says that the run went wrong, even if the run is not suspect
    min_runs: int = MIN_RUNS  # that open an issue
