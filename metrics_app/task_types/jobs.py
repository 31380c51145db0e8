"""The background jobs that propose task types: a quick check, and the search that it requests."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet, Sum, Value
from django.utils import timezone

from metrics_app.task_types.matching import OTHER, Labeller, Matcher
from metrics_app.task_types.naming import name_of
from metrics_app.task_types.proposals import (
    accepted_proposals,
    lock_proposals,
    request_search,
    runs_needing_a_type,
    waiting_proposals,
)
from metrics_app.task_types.stored import current_labeller
from metrics_app.task_types.words import words_of
from traces_app.models import Project, Run, TaskTypeProposal, TaskTypeSearch
from traces_app.models.runs import hashed
from traces_app.request_groups import RequestGroups

MIN_RUNS = 30  # for the first search to start by itself
_MIN_CHANGED_RUNS = 10
_SAMPLE_RUNS = 4000  # the groups are found among these; this bounds the time and memory
_EXAMPLES = 5
_OPENINGS_PER_NAME = 200
_REFRESH_AFTER = timedelta(hours=6)
_WHILE_REANALYSING = timedelta(seconds=30)


def check_task_types(project: Project) -> timedelta | None:
    if not _should_search(project):
        return None
    if project.traces.filter(can_wait=True, due_at__isnull=False).exists():
        return _WHILE_REANALYSING  # or an import: which runs need a type is still changing
    request_search(project)
    return None


def _should_search(project: Project) -> bool:
    """Whether a tenth of the runs that need a type have come or gone since the latest search."""
    latest = project.type_searches.defer("learned").order_by("pk").last()
    now = runs_needing_a_type(project).aggregate(
        runs=Count("pk"), newer=Count("pk", filter=Q(pk__gt=latest.newest_run if latest else 0))
    )
    if latest is None:
        return now["runs"] >= MIN_RUNS
    if _has_outdated_proposal(project, latest):
        return True
    labelled = latest.proposals.filter(accepted=True).aggregate(runs=Sum("runs", default=0))
    left = latest.runs - labelled["runs"]
    changed = max(abs(now["runs"] - left), now["newer"])
    is_old = latest.created_at < timezone.now() - _REFRESH_AFTER
    return changed >= _MIN_CHANGED_RUNS and (is_old or changed * 10 >= left)


def _has_outdated_proposal(project: Project, latest: TaskTypeSearch) -> bool:
    """One whose example was deleted, or one of an earlier search whose acceptance was undone."""
    waiting = list(waiting_proposals(project))
    examples = {run for proposal in waiting for run in proposal.example_runs}
    return project.runs.filter(pk__in=examples).count() < len(examples) or any(
        proposal.search_id != latest.pk or not proposal.example_runs for proposal in waiting
    )


@dataclass
class _Members:
    runs: set[int] = field(default_factory=set)
    # Some different requests, by their words: each one's similarity, run and opening.
    some: dict[tuple[str, ...], tuple[float, int, list[str]]] = field(default_factory=dict)

    def add(self, run: int, opening: list[str], similarity: float) -> None:
        self.runs.add(run)
        if len(self.some) < _OPENINGS_PER_NAME:
            words = tuple(words_of("\n".join(opening)))
            self.some.setdefault(words, (similarity, run, opening))

    def examples(self) -> list[int]:
        """The most typical first, then less typical ones, to show how wide the group is."""
        ranked = [run for _, run, _ in sorted(self.some.values(), reverse=True)]
        return ranked[:: max(len(ranked) // _EXAMPLES, 1)][:_EXAMPLES]


def find_task_types(project: Project) -> None:
    from metrics_app.task_types import grouping  # which loads NumPy and SciPy

    accepted, labeller = _accepted_ids(project), current_labeller(project)
    without_type = runs_needing_a_type(project).order_by("pk")
    newest_run = without_type.aggregate(newest=Max("pk", default=0))["newest"]
    # Labelled runs count here, or the words of the only new subject would look like boilerplate.
    unstated = project.runs.filter(detail__opening__isnull=False)
    vocabulary = grouping.learn_vocabulary([each for _, each in _openings(_sample(unstated))])
    sample = [opening for _, opening in _openings(_sample(without_type), labeller)]
    learned = RequestGroups(vocabulary, grouping.find_groups(sample, vocabulary))

    matcher = Matcher(learned)
    members: dict[int | None, _Members] = defaultdict(_Members)
    for run, opening in _openings(without_type, labeller):
        group, similarity = matcher.match(opening)
        members[group].add(run, opening, similarity)
    search = TaskTypeSearch(
        project=project,
        learned=msgspec.to_builtins(learned),
        runs=sum(len(each.runs) for each in members.values()),
        newest_run=newest_run,
    )
    found = {group: each for group, each in members.items() if group is not None}
    proposals = _proposals(project, learned, found)
    with transaction.atomic():
        lock_proposals(project)
        if _accepted_ids(project) == accepted:
            _replace_proposals(search, proposals, found)
        else:
            request_search(project)


def _accepted_ids(project: Project) -> set[int]:
    return set(accepted_proposals(project).values_list("pk", flat=True))


def _sample(runs: QuerySet[Run]) -> QuerySet[Run]:
    """A random one, yet the same each time."""
    drawn = runs.order_by(hashed("trace_id", Value(0))).values_list("pk", flat=True)[:_SAMPLE_RUNS]
    return Run.objects.filter(pk__in=list(drawn)).order_by("trace_id")


def _openings(
    runs: QuerySet[Run], labeller: Labeller | None = None
) -> Iterable[tuple[int, list[str]]]:
    """Leaves out those that the labeller has a type for, which only await their analysis."""
    for run, opening in runs.values_list("pk", "detail__opening").iterator():
        if opening and not (labeller and labeller.type_of(opening)):
            yield run, opening


def _proposals(
    project: Project, learned: RequestGroups, found: dict[int, _Members]
) -> list[TaskTypeProposal]:
    """Largest first. None has the name of an existing type, since that would merge the two."""
    taken = {OTHER, *project.settings.renamed_types}
    taken.update(project.runs.order_by().values_list("task_type", flat=True).distinct())
    taken.update(accepted_proposals(project).values_list("name", flat=True))
    proposals = []
    for group, members in sorted(found.items(), key=lambda item: -len(item[1].runs)):
        openings = [opening for _, _, opening in members.some.values()]
        name = name_of(learned.groups[group], openings, learned.vocabulary, taken)
        taken.add(name)
        proposals.append(
            TaskTypeProposal(
                project=project,
                group=group,
                name=name,
                runs=len(members.runs),
                example_runs=members.examples(),
            )
        )
    return proposals


def _replace_proposals(
    search: TaskTypeSearch, proposals: list[TaskTypeProposal], found: dict[int, _Members]
) -> None:
    """A group that holds most examples of an earlier proposal takes its id, for open pages."""
    search.save()
    waiting = waiting_proposals(search.project)
    earlier = dict(waiting.values_list("pk", "example_runs"))
    waiting.delete()
    for proposal in proposals:
        proposal.search, runs = search, found[proposal.group].runs
        for pk, examples in earlier.items():
            if 2 * len(runs.intersection(examples)) > len(examples):
                proposal.pk = pk
                break
    TaskTypeProposal.objects.bulk_create(proposals)
    search.project.type_searches.filter(proposals=None).exclude(pk=search.pk).delete()
