"""Takes the words of erased runs out of what the searches for task types learned."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from metrics_app.task_types.proposals import lock_proposals, request_search, waiting_proposals
from metrics_app.task_types.words import terms_of_word, words_of
from traces_app.models import Project, Run, TaskTypeSearch


def forget_words_of(project: Project, erased: QuerySet[Run]) -> None:
    """Call it before the runs are deleted. A term that another run uses is kept."""
    learned = {
        term for search in project.type_searches.all() for each in _tables(search) for term in each
    }
    private = learned.intersection(_terms(erased)) if learned else set()
    for term in _terms(project.runs.exclude(pk__in=erased)):
        if not private:
            return
        private.discard(term)
    if private:
        _forget(project, private)


@transaction.atomic
def _forget(project: Project, terms: set[str]) -> None:
    lock_proposals(project)
    waiting_proposals(project).delete()  # their names are made of such terms
    for search in project.type_searches.all():
        for table in _tables(search):
            for term in terms:
                table.pop(term, None)
        search.created_at = timezone.now()  # workers cache a search by this
        search.save()
    request_search(project)


def _tables(search: TaskTypeSearch) -> list[dict[str, float]]:
    groups = search.learned["groups"]
    return [search.learned["vocabulary"]["rarity"], *(group["weights"] for group in groups)]


def _terms(runs: QuerySet[Run]) -> Iterator[str]:
    for opening in runs.order_by().values_list("detail__opening", flat=True).iterator():
        for word in words_of("\n".join(opening or [])):
            yield from terms_of_word(word)
