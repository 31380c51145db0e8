"""How often the judge agrees with the grades, beside how often the rules do on the same runs."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.db.models import Count

from metrics_app.figures.linked import LinkedRate, Tallied
from metrics_app.risk.scoring import has_enough_grades
from metrics_app.statistics.paired import mcnemar
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering.selection import Selection
from traces_app.models import Opinion, RiskModel

Bias = Literal["too_lenient", "too_strict", "no_clear_bias", "too_few_grades"]
Conclusion = Literal[
    "better_than_rules", "worse_than_rules", "no_clear_difference", "too_few_grades"
]

SUCCESS, FAILURE, UNSURE = Opinion.Outcome.values
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class GradeAgreement:
    agreed: LinkedRate  # "unsure" neither agrees nor disagrees
    disagreed: Tallied
    passed_failures: LinkedRate  # a share of the failures; the query lists those that it passed
    failed_successes: LinkedRate
    success_rate: Rate  # if its word were taken, among the runs of which it was sure
    bias: Bias


@dataclass(frozen=True)
class JudgeRecord:
    model: str
    opinions: int
    graded: Tallied  # the runs with a grade and an opinion, except the judge's examples
    failures: int
    enough_grades: bool
    success_rate: Rate  # by their grades
    unsure: Tallied
    judge: GradeAgreement
    rules: GradeAgreement  # they fail a run that would be suspect, and pass any other
    conclusion: Conclusion
    counts_in_risk: bool


class _Verdicts(NamedTuple):
    grade: str
    judge: str
    rules: str


def judge_record(selection: Selection) -> JudgeRecord | None:
    """Of the model that gave the latest opinion among these runs. None if they have no opinion."""
    opinions = Opinion.objects.filter(trace__in=selection.runs.order_by().values("pk"))
    model = opinions.order_by("-created_at").values_list("model", flat=True).first()
    if model is None:
        return None
    tests = selection.narrow(opinion_model=model, tests_judge=True)
    rows = tests.runs.order_by().values_list(
        "outcome", "first_trace__opinion__outcome", "suspect_if_ungraded"
    )
    runs = Counter(
        {
            _Verdicts(grade, opinion, FAILURE if is_suspect else SUCCESS): count
            for grade, opinion, is_suspect, count in rows.annotate(Count("pk"))
        }
    )
    grades = runs.total()
    failures = sum(count for each, count in runs.items() if each.grade == FAILURE)
    unsure = sum(count for each, count in runs.items() if each.judge == UNSURE)
    enough = has_enough_grades(grades, failures)
    with_weights = RiskModel.objects.filter(pk=selection.project.pk, opinion_weights__has_key=model)
    return JudgeRecord(
        model=model,
        opinions=opinions.filter(model=model).count(),
        graded=Tallied(None, grades, tests.query),
        failures=failures,
        enough_grades=enough,
        success_rate=proportion(grades - failures, grades),
        unsure=Tallied(None, unsure, tests.narrow(opinion=UNSURE).query),
        judge=_agreement(tests, runs, "judge", enough),
        rules=_agreement(tests, runs, "rules", enough),
        conclusion=_conclusion(runs) if enough else "too_few_grades",
        counts_in_risk=with_weights.exists(),
    )


def _agreement(
    tests: Selection, runs: Counter[_Verdicts], guesser: str, enough: bool
) -> GradeAgreement:
    def count(grade: str, *guesses: str) -> int:
        return sum(
            runs[each]
            for each in runs
            if each.grade == grade and (not guesses or getattr(each, guesser) in guesses)
        )

    passed, failed = count(FAILURE, SUCCESS), count(SUCCESS, FAILURE)
    agreed = count(SUCCESS, SUCCESS) + count(FAILURE, FAILURE)
    wrong = tests.narrow(grade_contradicts=guesser)
    return GradeAgreement(
        agreed=LinkedRate(proportion(agreed, runs.total()), tests.query),
        disagreed=Tallied(None, passed + failed, wrong.query),
        passed_failures=LinkedRate(
            proportion(passed, count(FAILURE)), wrong.narrow(outcome=FAILURE).query
        ),
        failed_successes=LinkedRate(
            proportion(failed, count(SUCCESS)), wrong.narrow(outcome=SUCCESS).query
        ),
        success_rate=proportion(count(SUCCESS, SUCCESS) + passed, agreed + passed + failed),
        bias=_bias(passed, failed) if enough else "too_few_grades",
    )


def _bias(passed_failures: int, failed_successes: int) -> Bias:
    """The two kinds of mistake cancel out in a success rate only if they are equally many."""
    if mcnemar(passed_failures, failed_successes) >= _SIGNIFICANCE:
        return "no_clear_bias"
    return "too_lenient" if passed_failures > failed_successes else "too_strict"


def _conclusion(runs: Counter[_Verdicts]) -> Conclusion:
    only_judge = sum(
        count for each, count in runs.items() if each.judge == each.grade != each.rules
    )
    only_rules = sum(
        count for each, count in runs.items() if each.rules == each.grade != each.judge
    )
    if mcnemar(only_judge, only_rules) >= _SIGNIFICANCE:
        return "no_clear_difference"
    return "better_than_rules" if only_judge > only_rules else "worse_than_rules"
