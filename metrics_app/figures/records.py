"""The record of whatever guesses at failure, on the project's own graded runs.

A guess is a condition on a run that never reads its outcome. To give something else a record, add a
function that yields its guesses to `_SOURCES`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from django.db.models import Count, Q

from metrics_app.figures.judge_record import JudgeRecord, judge_record
from metrics_app.figures.linked import LinkedRate, Tallied
from metrics_app.risk.scoring import MIN_GRADES, MIN_OF_EACH_OUTCOME, has_enough_grades
from metrics_app.statistics.comparisons import change_p_value
from metrics_app.statistics.prediction import Scored, auroc
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering import signals
from traces_app.filtering.metric_filters import HAS_GRADE
from traces_app.filtering.review_filters import project_reviews
from traces_app.filtering.selection import Selection
from traces_app.models import Finding, RiskModel
from traces_app.vocabulary import FindingKind, Outcome, OutcomeBasis

Conclusion = Literal[
    "fails_more", "no_clear_difference", "fails_less", "too_few_grades", "needs_outcome"
]

MIN_GRADED_ON_EACH_SIDE = 5
_FAILED = Q(outcome=Outcome.FAILURE)
_GRADED_BY_REVIEWER = Q(outcome_basis=OutcomeBasis.REVIEWER)
# Every tool error has one of these findings, so those that worry get a row of their own.
_OFTEN_WORKED_ROUND = (FindingKind.TOOL_ERROR, FindingKind.SILENT_FAILURE)
_NEED_AN_OUTCOME = (FindingKind.PREMATURE_STOP, FindingKind.LATE_STOP)
_NEVER_MAKE_SUSPECT = (FindingKind.UNUSUAL_EMPTY, *_NEED_AN_OUTCOME)


@dataclass(frozen=True)
class Guess:
    key: str
    name: str
    condition: Q
    with_it: dict[str, str]  # the filters that list the runs that meet the condition
    without_it: dict[str, str]
    finding: FindingKind | None = None  # the kind that reviewers overrule, and that can be muted
    check: str | None = None
    among: dict[str, str] | None = None  # the filters of the runs it was tried on, if not all


@dataclass(frozen=True)
class Record:
    key: str
    name: str
    check: str | None  # the name of the check, if it is one
    runs: Tallied  # all that have it, graded or not
    failed_with: LinkedRate  # of the graded runs that have it
    failed_without: LinkedRate
    conclusion: Conclusion
    # For a finding: of the reviewed runs that have it, those in which a reviewer overruled it.
    # Otherwise: of the runs that have it and that a reviewer graded, those that were passed.
    overruled: LinkedRate
    muted: bool | None  # None where it cannot be muted


@dataclass(frozen=True)
class RiskRecord:
    model: Literal["plain", "learned"]
    auroc: Rate  # of the risk in use, on the graded runs
    # The latest attempt to learn, with the AUROCs under cross-validation that decided it.
    learned_at: datetime | None
    learned_from_grades: int
    plain_auroc: float | None
    learned_auroc: float | None


@dataclass(frozen=True)
class Records:
    graded: Tallied
    failures: int
    enough_grades: bool
    min_grades: int
    min_of_each_outcome: int
    risk: RiskRecord
    judge: JudgeRecord | None
    records: list[Record]


def records(selection: Selection) -> Records:
    graded = selection.narrow(has_grade=True)
    by_risk = graded.runs.values_list("risk").annotate(
        failures=Count("pk", filter=_FAILED), successes=Count("pk", filter=~_FAILED)
    )
    scored = [Scored(*row) for row in by_risk.order_by("risk")]
    failures = sum(each.failures for each in scored)
    grades = failures + sum(each.successes for each in scored)
    enough = has_enough_grades(grades, failures)
    guesses = [guess for source in _SOURCES for guess in source(selection)]
    overruled = _overruled_findings(selection)
    return Records(
        graded=Tallied(None, grades, graded.query),
        failures=failures,
        enough_grades=enough,
        min_grades=MIN_GRADES,
        min_of_each_outcome=MIN_OF_EACH_OUTCOME,
        risk=_risk_record(selection, auroc(scored) if enough else auroc(scored).withheld()),
        judge=judge_record(selection),
        records=[
            record
            for guess, counts in zip(guesses, _count(selection, guesses), strict=True)
            for record in [_record(selection, guess, counts, grades, failures, overruled)]
            if record.runs.count or record.overruled.rate.n or record.muted or record.check
        ],
    )


def _high_risk(selection: Selection) -> Iterator[Guess]:
    """About the riskiest quarter of the runs."""
    risks = selection.runs.order_by("risk").values_list("risk", flat=True)
    # Above the third quartile, and not from it: many runs can share one risk.
    if count := risks.count():
        quartile = risks[(count - 1) * 3 // 4 :].first()
        edge = risks.filter(risk__gt=quartile or 0).first() or quartile or 0
        name = f"Risk of {edge:.0%} or more"
        yield Guess("risk", name, Q(risk__gte=edge), {"risk": f"{edge}.."}, {"risk": f"..{edge}"})


def _signals(selection: Selection) -> Iterator[Guess]:
    def guess(
        signal: str, name: str, finding: FindingKind | None = None, check: str | None = None
    ) -> Guess:
        condition = signals.has_signal(selection.project, signal)
        return Guess(
            signal, name, condition, {"signal": signal}, {"no_signal": signal}, finding, check
        )

    yield guess(signals.SUSPECT, "Suspect")
    yield guess(signals.COMPLAINT_SCORE, "Complaint score")
    for kind in FindingKind:
        name = kind.replace("_", " ").capitalize()
        yield guess(kind.value, name, kind)
        if kind in _OFTEN_WORKED_ROUND:
            yield guess(signals.not_worked_round(kind), f"{name}, with no recovery")
    for check in selection.project.settings.checks:
        broken = guess(signals.broke_check(check.name), f"Check: {check.name}", check=check.name)
        yield replace(broken, among={"answered": check.name}) if check.question else broken


_SOURCES: tuple[Callable[[Selection], Iterator[Guess]], ...] = (_high_risk, _signals)

_COUNTED = {
    "runs": Q(),
    "graded": HAS_GRADE,
    "failed": HAS_GRADE & _FAILED,
    "graded_by_reviewer": _GRADED_BY_REVIEWER,
    "passed_by_reviewer": _GRADED_BY_REVIEWER & ~_FAILED,
}


def _count(selection: Selection, guesses: list[Guess]) -> list[dict[str, int]]:
    """For each guess, its runs under each condition of `_COUNTED`, all in one pass."""
    counts = selection.runs.aggregate(
        **{
            f"{name}_{index}": Count("pk", filter=guess.condition & condition)
            for index, guess in enumerate(guesses)
            for name, condition in _COUNTED.items()
        }
    )
    return [{name: counts[f"{name}_{index}"] for name in _COUNTED} for index in range(len(guesses))]


def _overruled_findings(selection: Selection) -> dict[str, Rate]:
    reviewed = selection.runs.filter(pk__in=project_reviews(selection.project).values("trace__run"))
    findings = Finding.objects.filter(run__in=reviewed.order_by().values("pk")).order_by()
    counts = {
        "hits": Count("run", distinct=True, filter=Q(overruled=True)),
        "runs": Count("run", distinct=True),
    }
    by_kind = findings.values_list("kind").annotate(**counts)
    by_check = findings.exclude(check_name=None).values_list("check_name").annotate(**counts)
    return {kind: proportion(hits, runs) for kind, hits, runs in by_kind} | {
        signals.broke_check(name): proportion(hits, runs) for name, hits, runs in by_check
    }


def _record(
    selection: Selection,
    guess: Guess,
    counts: dict[str, int],
    grades: int,
    failures: int,
    overruled_findings: dict[str, Rate],
) -> Record:
    having, lacking = selection.narrow(**guess.with_it), selection.narrow(**guess.without_it)
    if guess.among:
        lacking, tried = lacking.narrow(**guess.among), selection.narrow(**guess.among).runs
        grades, failures = (tried.filter(_COUNTED[each]).count() for each in ("graded", "failed"))
    failed_with = proportion(counts["failed"], counts["graded"])
    failed_without = proportion(failures - counts["failed"], grades - counts["graded"])
    if guess.finding or guess.check:
        overruled = LinkedRate(
            overruled_findings.get(guess.key, proportion(0, 0)),
            selection.narrow(overruled=guess.key).query,
        )
    else:
        overruled = LinkedRate(
            proportion(counts["passed_by_reviewer"], counts["graded_by_reviewer"]),
            having.narrow(outcome_basis=OutcomeBasis.REVIEWER, outcome=Outcome.SUCCESS).query,
        )
    can_be_muted = guess.finding and guess.finding not in _NEVER_MAKE_SUSPECT
    return Record(
        key=guess.key,
        name=guess.name,
        check=guess.check,
        runs=Tallied(None, counts["runs"], having.query),
        failed_with=LinkedRate(failed_with, having.narrow(has_grade=True).query),
        failed_without=LinkedRate(failed_without, lacking.narrow(has_grade=True).query),
        conclusion="needs_outcome"
        if guess.finding in _NEED_AN_OUTCOME
        else _conclusion(failed_with, failed_without, has_enough_grades(grades, failures)),
        overruled=overruled,
        muted=guess.finding in selection.project.settings.muted_findings if can_be_muted else None,
    )


def _conclusion(failed_with: Rate, failed_without: Rate, enough_grades: bool) -> Conclusion:
    if not enough_grades or min(failed_with.n, failed_without.n) < MIN_GRADED_ON_EACH_SIDE:
        return "too_few_grades"
    if change_p_value(failed_without, failed_with) >= 0.05:
        return "no_clear_difference"
    return "fails_more" if (failed_with.value or 0) > (failed_without.value or 0) else "fails_less"


def _risk_record(selection: Selection, area: Rate) -> RiskRecord:
    model = (
        RiskModel.objects.defer("weights").filter(pk=selection.project.pk).first() or RiskModel()
    )
    return RiskRecord(
        model="learned" if model.weights_checksum else "plain",
        auroc=area,
        learned_at=model.learned_at,
        learned_from_grades=model.grades,
        plain_auroc=model.plain_auroc,
        learned_auroc=model.learned_auroc,
    )
