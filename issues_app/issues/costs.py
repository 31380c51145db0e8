"""What an issue costs: the share of all runs that fail because of it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from django.db.models import Count, F, QuerySet

from metrics_app.figures.groups import success_basis
from metrics_app.figures.sums import SuccessSums, sum_successes
from traces_app.filtering.metric_filters import GRADED_AT_RANDOM
from traces_app.filtering.selection import Selection
from traces_app.models import IssueKey, IssueRun, Run, Symptom
from traces_app.vocabulary import Outcome

CostBasis = Literal["outcomes", "estimate", "at_most"]

# An issue's few sampled grades are averaged with those of all suspect runs, counted as this many.
_PRIOR_GRADES = 2


class Cost(NamedTuple):
    value: float | None
    basis: CostBasis


@dataclass
class Tally:
    """The runs that have an issue's problem, by task type."""

    members: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    succeeded_with_it: Counter[str] = field(default_factory=Counter)  # these are not in the issue


def tally_issues(issue_pks: list[int], runs: QuerySet[Run] | None) -> defaultdict[int, Tally]:
    """By issue, among these runs or among all."""
    among = {} if runs is None else {"run__in": runs.order_by().values("pk")}
    tallies: defaultdict[int, Tally] = defaultdict(Tally)
    members = IssueRun.objects.filter(issue__in=issue_pks, **among)
    counts = members.values_list("issue", "task_type", "outcome").annotate(Count("run"))
    for issue, task_type, outcome, count in counts:
        tally = tallies[issue]
        tally.members[task_type] += count
        if outcome != Outcome.SUCCESS:
            (tally.failed if outcome == Outcome.FAILURE else tally.unknown)[task_type] += count
    harmless = Symptom.objects.filter(needs_review=False, outcome=Outcome.SUCCESS, **among)
    # Counting distinct runs is slow, and only an issue with several keys can have a run twice.
    keys = Counter(IssueKey.objects.filter(issue__in=issue_pks).values_list("issue", flat=True))
    for distinct in (False, True):
        alike = harmless.filter(key__issue__in=[pk for pk in keys if (keys[pk] > 1) == distinct])
        by_type = alike.values_list("key__issue", "task_type")
        for issue, task_type, count in by_type.annotate(Count("run", distinct=distinct)):
            tallies[issue].succeeded_with_it[task_type] = count
    return tallies


def costs_of(selection: Selection, tallies: Mapping[int, Tally]) -> dict[int, Cost]:
    """By outcomes where they can be trusted, else by a random sample, else as an upper bound."""
    table = sum_successes(selection, of_type=F("task_type"))
    by_type, whole = table.by(lambda task_type: task_type), table.total()
    basis = success_basis(whole)
    sample = _Sample(selection, whole, list(tallies)) if basis == "estimate" else None

    def cost(issue: int, tally: Tally) -> Cost:
        if sample:
            return Cost(sample.cost(issue, tally), "estimate")
        if basis and (tally.failed or tally.succeeded_with_it or not tally.unknown):
            return Cost(_failures_caused(tally, by_type) / whole.judged, "outcomes")
        at_stake = tally.failed.total() + tally.unknown.total()
        return Cost(at_stake / whole.runs if whole.runs else None, "at_most")

    return {issue: cost(issue, tally) for issue, tally in tallies.items()}


def _failures_caused(tally: Tally, by_type: Mapping[str, SuccessSums]) -> float:
    """Its failed runs, less those that would have it anyway, as successes of their type do."""
    sums = {name: by_type[name] for name in tally.failed | tally.succeeded_with_it}
    failures = sum(each.failures for each in sums.values())
    by_chance = sum(
        sums[name].failures * count / max(count, sums[name].successes)
        for name, count in tally.succeeded_with_it.items()
    )
    if by_chance >= min(failures, tally.failed.total()):
        return 0
    return (tally.failed.total() - by_chance) / (1 - by_chance / failures)


class _Sample:
    """The runs that were drawn at random and graded. Grades that reviewers picked play no part."""

    def __init__(self, selection: Selection, whole: SuccessSums, issue_pks: list[int]) -> None:
        graded = selection.runs.filter(GRADED_AT_RANDOM)
        grades = list(graded.values_list("pk", "outcome", "suspect_if_ungraded"))
        suspects = [outcome for _, outcome, is_suspect in grades if is_suspect]
        self._runs = whole.runs
        self._failure_rate = 1 - (whole.sample.success().value or 0)
        self._failures = sum(outcome == Outcome.FAILURE for _, outcome, _ in grades)
        self._suspects_fail = (suspects.count(Outcome.FAILURE) + self._failure_rate) / (
            len(suspects) + 1
        )
        self._tallies = tally_issues(issue_pks, Run.objects.filter(pk__in=[g[0] for g in grades]))

    def cost(self, issue: int, tally: Tally) -> float:
        sampled = self._tallies[issue]
        failed, succeeded = sampled.failed.total(), sampled.succeeded_with_it.total()
        if failed and not tally.unknown:  # it shows only once a run is graded or read
            return self._failure_rate * failed / max(failed, self._failures)
        fails = (failed + _PRIOR_GRADES * self._suspects_fail) / (
            failed + succeeded + _PRIOR_GRADES
        )
        return fails * (tally.members.total() + tally.succeeded_with_it.total()) / self._runs
