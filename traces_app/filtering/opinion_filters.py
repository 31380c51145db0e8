"""Runs by what the judge said of them, and the runs on which its record is measured."""

from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet

from traces_app.filtering.metric_filters import HAS_GRADE
from traces_app.filtering.names import NO_VALUE
from traces_app.models import Answer, Opinion, Project
from traces_app.vocabulary import Outcome

OPINIONS = [*Opinion.Outcome.values, NO_VALUE]


def has_opinion(_: Project, outcome: str) -> Q:
    if outcome == NO_VALUE:
        return ~Q(Exists(_opinion_of_run()))
    return Q(Exists(_opinion_of_run().filter(outcome=outcome)))


def has_opinion_by(_: Project, model: str) -> Q:
    return Q(Exists(_opinion_of_run().filter(model=model)))


def has_current_opinion() -> Q:
    """The run has gained no steps since the judge read it."""
    return Q(Exists(_opinion_of_run().filter(step_count__gte=OuterRef("step_count"))))


def is_test_of_judge(project: Project, wanted: bool = True) -> Q:
    """Graded runs with a current opinion, except those whose review was ever in a prompt."""
    shown = Opinion.objects.filter(trace__project=project).exclude(examples=[])
    examples = shown.values(example=Func(F("examples"), function="unnest")).distinct()
    is_test = HAS_GRADE & has_current_opinion() & ~Q(trace_id__in=examples)
    return is_test if wanted else ~is_test


def grade_contradicts(project: Project, guesser: str) -> Q:
    """The rules say "failure" of a run that would be suspect, and "success" of any other."""
    if guesser == "judge":
        said_failure, said_success = (has_opinion(project, each) for each in ("failure", "success"))
    else:
        said_failure, said_success = Q(suspect_if_ungraded=True), Q(suspect_if_ungraded=False)
    failed = Q(outcome=Outcome.FAILURE)
    return HAS_GRADE & (said_failure & ~failed | said_success & failed)


def has_answer(project: Project, check_name: str) -> Q:
    """The judge has said yes or no to the question of this check, about the whole run."""
    questions = [check.question for check in project.settings.checks if check.name == check_name]
    answers = Answer.objects.filter(
        trace=OuterRef("pk"), question__in=questions, step_count__gte=OuterRef("step_count")
    )
    return Q(Exists(answers.exclude(value=Answer.Value.UNSURE)))


def _opinion_of_run() -> QuerySet[Opinion]:
    return Opinion.objects.filter(trace=OuterRef("pk"))
