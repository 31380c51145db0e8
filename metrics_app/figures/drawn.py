"""Reads a project's drawn runs, weighs their grades, and divides them among groups of runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Exists, F, IntegerField, Min, OuterRef, Q, Subquery, Value

from metrics_app.figures.adding import Key, Sums, add_up, counted, summed
from metrics_app.figures.sample import Grade, Sample
from metrics_app.statistics.weights import Drawn, Grading, Reach, Weighting, weigh
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.entries.draws import grade_draws, in_strata, in_unrecorded_draws, stratum_sizes
from traces_app.filtering.across_runs import Rows
from traces_app.filtering.metric_filters import GRADE_BASES
from traces_app.filtering.review_filters import ReviewFilters
from traces_app.filtering.selection import Selection
from traces_app.models import Chance, Opinion, Project, Review, RiskModel
from traces_app.vocabulary import Outcome

EFFICIENCY_SCALE = 10**9  # efficiency is summed in billionths
NO_EFFICIENCY = Value(None, IntegerField())  # for callers that need only success
_RISK_SCALE = 10**9
# Grading moves a run into or out of these filters, so the grades under them speak for no other run.
_CHANGED_BY_GRADING = {
    *("outcome", "needs_review", "went_wrong", "reviewed", "cause", "origin_percent", "stop"),
    *("sampled", "graded", "has_grade", "outcome_basis", "flaky", "trials", "minimum"),
    *("tests_judge", "grade_contradicts"),
    *ReviewFilters.declared_filters,
}


@dataclass(frozen=True, slots=True)
class _Covered(Sums):
    runs: int = counted()
    risk: int = summed(f"round(risk * {_RISK_SCALE})::bigint")


@dataclass(frozen=True, slots=True)
class _Judged(Sums):
    risk_from_opinions: int = summed(f"round((risk - risk_before_opinion) * {_RISK_SCALE})::bigint")
    late_opinions: int = summed("has_late_opinion::int")


def samples_of(
    selection: Selection,
    rows: Rows,
    *keys: str,
    newer_grades: Mapping[int, Outcome] | None = None,
) -> dict[Key, Sample]:
    """The sample for each value of the `keys` columns. The rows are runs with an `efficiency`.

    `newer_grades` are those that the analysis may not have reached yet, by the run's key.
    """
    project = selection.project
    drawn, grades = _drawn_runs(project, newer_grades or {})
    if not drawn:
        return {}
    unrecorded = in_unrecorded_draws(project)
    strata = {run.stratum for run in drawn if run.stratum is not None}
    sizes: dict[int | None, int] = dict(stratum_sizes(project, strata).items())
    if unrecorded:
        sizes[None] = project.runs.filter(unrecorded).count()
    weighting = weigh(drawn, sizes)

    parts: dict[Key, list[Sample]] = defaultdict(list)
    assumed = {run.key for run in drawn if run.stratum is None}
    weighs_opinions = RiskModel.objects.filter(pk=project.pk).exclude(opinion_weights={}).exists()
    with_opinions = rows.annotate(
        has_late_opinion=_has_late_opinion(project) if weighs_opinions else Value(False)
    )
    in_sample = with_opinions.filter(pk__in=[run.key for run in drawn]).order_by("trace_id")
    columns = in_sample.values_list(
        "pk", "risk", "risk_before_opinion", "has_late_opinion", "stop", "efficiency", *keys
    )
    for pk, risk, before, is_late, stop, scaled, *key in fetch(*sql_of(columns), joins_runs=True):
        part = Sample(ungraded=1)
        if pk in grades:
            efficiency = None if scaled is None else scaled / EFFICIENCY_SCALE
            weight, succeeded = weighting.weights.get(pk, 0), grades[pk] == Outcome.SUCCESS
            from_opinion, is_late = (0, False) if before is None else (risk - before, is_late)
            grade = Grade(weight, risk, succeeded, stop, efficiency, from_opinion, is_late)
            part = Sample((grade,), is_assumed=pk in assumed)
        parts[tuple(key)].append(part)
    if weighting.weights and not _CHANGED_BY_GRADING & selection.filters.keys():
        is_covered = _covered(project, weighting, unrecorded)
        covered = rows.filter(is_covered)
        for group, (runs, risk) in add_up(_Covered, covered, *keys, joins_runs=True).rows.items():
            parts[group].append(Sample(runs_covered=runs, total_risk=risk / _RISK_SCALE))
        if weighs_opinions:
            judged = with_opinions.filter(is_covered, risk_before_opinion__isnull=False)
            for group, (risk, late) in add_up(_Judged, judged, *keys, joins_runs=True).rows.items():
                parts[group].append(
                    Sample(risk_from_opinions=risk / _RISK_SCALE, late_opinions=late)
                )
    return {key: Sample.joined(of_key) for key, of_key in parts.items()}


def _has_late_opinion(project: Project) -> Exists:
    """An opinion that is older than its stratum's first draw cannot depend on what was drawn."""
    first_draws = (
        grade_draws(project).values_list("trace__chance__stratum").annotate(Min("drawn_at"))
    )
    is_late = Q(pk__in=[])
    for stratum, drawn_at in first_draws:
        is_late |= Q(trace__chance__stratum=stratum, created_at__gt=drawn_at)
    return Exists(Opinion.objects.filter(is_late, trace=OuterRef("pk")))


def _drawn_runs(
    project: Project, newer_grades: Mapping[int, Outcome]
) -> tuple[list[Drawn], dict[int, str]]:
    """All of the project's, whatever the filters, and the grades of those that have one."""
    draws = grade_draws(project).values_list(
        *("trace__run", "had_grade", "trace__run__task_type"),
        *("trace__run__outcome", "trace__run__outcome_basis"),
        Subquery(Chance.objects.filter(trace=OuterRef("trace__run")).values("stratum")),
    )
    rows = list(draws)
    diagnosed = _diagnosed_before_graded([row[0] for row in rows]) if rows else set()
    drawn, grades = {}, {}
    for pk, had_grade, task_type, outcome, basis, stratum in rows:
        if stratum is None and had_grade is not None:
            continue  # it became a later turn of a run that had no chance
        if pk in newer_grades or (basis in GRADE_BASES and outcome != Outcome.UNKNOWN):
            grades[pk] = newer_grades.get(pk, outcome)
        grading = Grading.GRADED if pk in grades else Grading.WAITING
        if stratum is None:  # drawn by release 0.1.0, whose grades all weigh the same
            drawn[pk] = Drawn(pk, None, "", grading)
        else:
            is_picked = pk in grades and (had_grade or pk in diagnosed)
            drawn[pk] = Drawn(pk, stratum, task_type, Grading.PICKED if is_picked else grading)
    return list(drawn.values()), grades


def _diagnosed_before_graded(run_pks: Sequence[int]) -> set[int]:
    """Runs whose first review says what went wrong. They were met among the likely failures."""
    reviews = Review.objects.filter(trace__run__in=run_pks).annotate(run_pk=F("trace__run"))
    first = reviews.order_by("run_pk", "created_at").distinct("run_pk")
    says_why = first.only("origin_anchor", "cause", "note")
    diagnosed = {review.run_pk for review in says_why if review.has_diagnosis}
    graded_by_api = Q(trace__outcome__isnull=False)
    return diagnosed - set(reviews.filter(graded_by_api).values_list("run_pk", flat=True))


def _covered(project: Project, weighting: Weighting, unrecorded: Q | None) -> Q:
    """The runs that the grades speak for."""
    whole, covered = [], Q(pk__in=[])
    for stratum, reach in weighting.reach.items():
        exceptions = _exceptions(reach)
        if stratum is None:
            if unrecorded and reach.others:
                covered |= unrecorded
        elif exceptions:
            of_types = Q(task_type__in=exceptions)
            covered |= in_strata(project, [stratum]) & (~of_types if reach.others else of_types)
        elif reach.others:
            whole.append(stratum)
    return covered | in_strata(project, whole) if whole else covered


def _exceptions(reach: Reach) -> list[str]:
    return [name for name, is_reached in reach.by_task_type.items() if is_reached != reach.others]
