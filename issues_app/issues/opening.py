"""Decides which keys have recurred enough to be issues."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache

from django.db.models import Count, Q

from issues_app.issues.sources import SOURCES
from metrics_app.statistics.comparisons import Split, excess_p_value
from traces_app.models import IssueKey, Project, Symptom
from traces_app.vocabulary import Outcome

# Any harmless error is in a few failed runs of a large project, so a minor problem needs more.
MIN_FAILURES_IF_MINOR = 5
COMMON_SHARE = 0.1  # of the project's failed runs
MAX_P_VALUE = 0.001  # strict, because many keys are tested, and each of them many times

_Outcomes = Counter[tuple[str, str]]  # runs by task type and outcome


def recurring(project: Project, key_pks: Collection[int]) -> list[IssueKey]:
    """Those of the keys that need an issue, most runs first."""
    keys = IssueKey.objects.filter(pk__in=key_pks, symptoms__needs_review=True).annotate(
        runs=Count("*"), serious=Count("pk", filter=Q(symptoms__is_minor=False))
    )

    @cache
    def all_runs() -> _Outcomes:
        counts = project.runs.order_by().values_list("task_type", "outcome").annotate(Count("pk"))
        return Counter({(task_type, outcome): runs for task_type, outcome, runs in counts})

    in_order = list(keys.order_by("-runs", "pk"))
    with_key = _outcomes_by_key([key for key in in_order if key.runs >= MIN_FAILURES_IF_MINOR])
    return [
        key
        for key in in_order
        if key.serious >= SOURCES[key.source].min_runs
        or (key.pk in with_key and _matters(with_key[key.pk], all_runs()))
    ]


def _outcomes_by_key(keys: list[IssueKey]) -> dict[int, _Outcomes]:
    symptoms = Symptom.objects.filter(key__in=keys).values_list("key", "task_type", "outcome")
    outcomes: dict[int, _Outcomes] = defaultdict(Counter)
    for key, task_type, outcome, runs in symptoms.annotate(Count("run")):
        outcomes[key][task_type, outcome] = runs
    return outcomes


def _matters(with_it: _Outcomes, all_runs: _Outcomes) -> bool:
    """It is common among failed runs, or its runs clearly fail twice as often as their peers."""
    failures = _failures(with_it)
    if failures < MIN_FAILURES_IF_MINOR:
        return False
    if failures >= COMMON_SHARE * _failures(all_runs):
        return True
    others = all_runs - with_it
    splits = [
        Split(*_failed_and_judged(with_it, task_type), *_failed_and_judged(others, task_type))
        for task_type in {task_type for task_type, _ in with_it}
    ]
    is_doubled = 2 * sum(split.excess for split in splits) >= failures
    return is_doubled and excess_p_value(splits) <= MAX_P_VALUE


def _failures(outcomes: _Outcomes) -> int:
    return sum(runs for (_, outcome), runs in outcomes.items() if outcome == Outcome.FAILURE)


def _failed_and_judged(outcomes: _Outcomes, task_type: str) -> tuple[int, int]:
    failed = outcomes[task_type, Outcome.FAILURE]
    return failed, failed + outcomes[task_type, Outcome.SUCCESS]
