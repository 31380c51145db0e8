"""The one set of filters that pages, lists, figures and commands share."""

from collections.abc import Mapping
from typing import Any

from django.contrib.postgres.search import SearchQuery
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest
from django.db.models.lookups import GreaterThanOrEqual, LessThan
from django.db.models.lookups import Range as Between

from traces_app.filtering import across_runs, metric_filters, opinion_filters, signals
from traces_app.filtering.across_runs import MinimumBasis, Range, Runs, among
from traces_app.filtering.fields import (
    Condition,
    ValuesFilter,
    array_has,
    column_is,
    label_is,
    named,
    number_within,
    one_of,
    read_end,
    read_interval,
    read_moment,
    read_pair,
    read_range,
    read_score,
    read_yes_no,
    whether,
)
from traces_app.filtering.issue_filter import is_in_issue, read_issue_number
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.review_filters import ReviewFilters
from traces_app.filtering.search import attribute_word, words_of_query
from traces_app.filtering.step_filter import read_step
from traces_app.models import Finding, Project, Review, RunDetail, Step
from traces_app.vocabulary import FindingKind, Outcome, OutcomeBasis, Stop

# `trials` and `flaky` count a task's trials among the runs that pass every filter but these.
# Otherwise "the failed runs of flaky tasks" would always be an empty list.
AFTER_TRIALS = ("outcome", "reviewed", "needs_review", "went_wrong", "fell_short")

# How far through its run the origin lies, from 0 to 99, taken at the middle of the step.
ORIGIN_PERCENT = (F("origin_step") * 100 - 50) / Greatest("step_count", 1)
HAS_ORIGIN = Q(reviewed=True, origin_step__lte=F("step_count"))


class BadFilterError(ValueError):
    """Says which filter is wrong, and why."""


def _has_cause(project: Project, key: str) -> Q:
    if key == NO_VALUE:
        return Q(cause=None)
    went_into = project.causes.filter(key=key).values("merged_into")
    return Q(
        cause__in=project.causes.filter(Q(key=key) | Q(merged_into__key=key) | Q(pk__in=went_into))
    )


def _has_finding(project: Project, kind: str) -> Q:
    if kind == FindingKind.UNUSUAL_EMPTY:
        return Q(empty_tools__overlap=across_runs.rarely_empty_tools(project))
    return Q(finding_kinds__contains=[kind])


def runs_with_id(project: Project, text: str) -> Q | None:
    """The runs whose trace id, conversation id or task id is exactly this text, if there are any.

    Plain words are never taken for an id, even where a task happens to have that name.
    """
    if text.replace(" ", "").isalpha():
        return None
    if project.runs.filter(task_id=text).exists():
        return Q(task_id=text) | among(F("pk"), _traces_with_id(project, text))
    traces = _traces_with_id(project, text)
    return among(F("pk"), traces) if traces.exists() else None


def _traces_with_id(project: Project, text: str) -> QuerySet[Any]:
    return project.traces.filter(Q(trace_id=text.lower()) | Q(conversation=text)).values("run")


def _has_words(project: Project, text: str) -> Q:
    text = text.strip()
    if not text:
        return Q()
    if by_id := runs_with_id(project, text):
        return by_id
    text = text.strip('"') or text  # in quotes, an id is searched for like any other text
    notes = Review.objects.filter(trace__project=project, replaced_at=None, note__icontains=text)
    found: list[QuerySet[Any]] = [notes.order_by().values("trace__run")]
    if words := words_of_query(text):
        found.append(_runs_with(words))
    return among(F("pk"), _traces_with_id(project, text).union(*found, all=True))


def _broke_check(_: Project, name: str) -> Q:
    return Q(pk__in=Finding.objects.filter(check_name=name, overruled=False).values("run"))


def _has_attribute(_: Project, pair: tuple[str, str]) -> Q:
    return among(F("pk"), _runs_with(attribute_word(*pair)))


def _has_step(_: Project, condition: Q) -> Q:
    # Not `among`: these can be more than PostgreSQL will hash.
    return Q(pk__in=Step.objects.filter(condition).values("run"))


def _missed(_: Project, tool: str) -> Q:
    references = RunDetail.objects.filter(reference__contains=[{"name": tool, "step": None}])
    return Q(missed_actions__gt=0, pk__in=references.values("run"))


def _has_score(_: Project, wanted: tuple[str, float, float]) -> Q:
    name, low, high = wanted
    value = metric_filters.score_named(name)
    return Q(GreaterThanOrEqual(value, low), LessThan(value, high))


def _has_origin_within(_: Project, span: Range) -> Q:
    low, high = span
    return Q(HAS_ORIGIN, Between(ORIGIN_PERCENT, (low, 99 if high is None else high)))


def _runs_with(tsquery: str) -> QuerySet[Any]:
    return RunDetail.objects.filter(words=_WordsAsGiven(tsquery)).values("run")


class _WordsAsGiven(SearchQuery):
    """A tsquery that PostgreSQL does not split into words again.

    The SELECT hides its value from the planner. Otherwise, for a common word, the planner would
    skip the index and decompress the words of every run.
    """

    template = "(SELECT (%(expressions)s)::tsquery)"


class RunFilter(ReviewFilters):
    """What each filter means is written in `traces_app.filtering.names`."""

    task_type = label_is("task_type")
    task_id = label_is("task_id")
    variant = label_is("variant")
    environment = label_is("environment")
    model = label_is("model")
    complexity = Condition(across_runs.has_complexity)
    outcome = column_is("outcome", one_of(Outcome))
    outcome_basis = column_is("outcome_basis", one_of(OutcomeBasis))
    stop = column_is("stop", one_of(Stop))
    cause = Condition(_has_cause)

    since = column_is("occurred_at__gte", read_moment)
    until = column_is("occurred_at__lt", read_end)
    q = Condition(_has_words)
    has_loop = column_is("has_loop", read_yes_no)
    reviewed = column_is("reviewed", read_yes_no)
    needs_review = whether(metric_filters.FAILED_OR_SUSPECT)
    has_times = column_is("has_times", read_yes_no)
    sampled = column_is("sampled", read_yes_no)
    graded = whether(metric_filters.GRADED_AT_RANDOM)
    has_grade = whether(metric_filters.HAS_GRADE)
    has_reference = column_is("has_reference", read_yes_no)
    has_tool_failure = whether(metric_filters.HAS_TOOL_FAILURE)
    escalated = column_is("escalated", read_yes_no)
    claimed_over_failure = column_is("claimed_over_failure", read_yes_no)
    multi_agent = whether(metric_filters.MULTI_AGENT)

    tool = array_has("tools")
    agent = array_has("agents")
    finding = Condition(_has_finding, one_of(FindingKind))
    check = Condition(_broke_check)
    issue = Condition(is_in_issue, read_issue_number)
    attribute = Condition(_has_attribute, read_pair)
    step = Condition(_has_step, read_step)
    missed = Condition(_missed)
    score = Condition(_has_score, read_score)
    risk = Condition(lambda _, ends: Q(risk__gte=ends[0], risk__lt=ends[1]), read_interval)
    signal = Condition(signals.has_signal, signals.read_signal)
    no_signal = Condition(signals.lacks_signal, signals.read_signal)
    overruled = Condition(signals.was_overruled, signals.read_signal)
    counted_in = Condition(metric_filters.counted_in, one_of(metric_filters.COUNTED_METRICS))
    fell_short = named(metric_filters.FELL_SHORT)
    unknown_in = named(metric_filters.UNKNOWN_IN)
    waste = named(metric_filters.WASTE)
    minimum = Condition(across_runs.has_minimum, one_of(MinimumBasis))
    agent_steps = number_within("agent_steps")
    usual_steps = Condition(across_runs.usual_steps_within, read_range)
    tools_offered = number_within("tools_offered")
    origin_percent = Condition(_has_origin_within, read_range)

    opinion = Condition(opinion_filters.has_opinion, one_of(opinion_filters.OPINIONS))
    opinion_model = Condition(opinion_filters.has_opinion_by)
    tests_judge = Condition(opinion_filters.is_test_of_judge, read_yes_no)
    grade_contradicts = Condition(opinion_filters.grade_contradicts, one_of(["judge", "rules"]))
    answered = Condition(opinion_filters.has_answer)

    trials = ValuesFilter(read=read_range, method="by_trials")
    flaky = ValuesFilter(read=read_yes_no, method="by_flakiness")

    def __init__(self, data: Mapping[str, Any], project: Project) -> None:
        # A filter set deep-copies each of its filters, which costs more than most queries.
        known = self.declared_filters
        self.base_filters = {name: known[name] for name in known if name in data}
        super().__init__(data, project.runs.all())
        self.project = project

    def filter_queryset(self, runs: Runs) -> Runs:
        values = self.form.cleaned_data
        for name in sorted(values, key=lambda name: name in AFTER_TRIALS):
            runs = self.filters[name].filter(runs, values[name])
        return runs

    def by_trials(self, runs: Runs, _name: str, spans: list[Range]) -> Runs:
        return runs.filter(*(metric_filters.has_trials(runs, span) for span in spans))

    def by_flakiness(self, runs: Runs, _name: str, answers: list[bool]) -> Runs:
        flaky = metric_filters.is_flaky(runs)
        return runs.filter(*(flaky if wanted else ~flaky for wanted in answers))


def filter_runs(project: Project, parameters: Mapping[str, Any]) -> Runs:
    """The project's runs that pass the filters, newest first."""
    run_filter = RunFilter(parameters, project)
    if not run_filter.is_valid():
        problems = (f"{name}: {' '.join(errors)}" for name, errors in run_filter.errors.items())
        raise BadFilterError(" ".join(problems))
    return run_filter.qs
