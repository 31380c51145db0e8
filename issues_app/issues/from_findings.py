"""Findings and broken checks, as sightings.

One problem often leaves several findings: a tool fails, the agent repeats the call, and then gives
up. Only the first of those is a sighting, so that one problem makes one issue.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, Subquery, When

from ingest.transcript import Ending
from issues_app.issues.sightings import ANY_RUN, NO_RUN, Sighting
from metrics_app.verdicts.canonical import error_signature
from metrics_app.verdicts.shell import is_shell
from traces_app.filtering.metric_filters import JUDGED
from traces_app.filtering.opinion_filters import has_answer
from traces_app.models import Finding, IssueKey, Project, Run, RunDetail, Step
from traces_app.text import label
from traces_app.vocabulary import FindingKind as Kind
from traces_app.vocabulary import Outcome, StepStatus, ToolFailure

# Kinds of sighting that are no kind of finding.
BAD_CALL = "bad_call"
REFUSED_REPLY = "refused_reply"
STEP_LIMIT = "step_limit"
COMPLAINT_SCORE = "complaint_score"
HANDED_OVER = "handed_over"

_ERRORS = (Kind.TOOL_ERROR, Kind.SILENT_FAILURE, Kind.IGNORED_ERROR)
_MISTAKES = {
    Kind.CHECK_FAILED: "The agent breaks the check “{}”",
    Kind.LOOP: "The agent repeats {} without progress",
    Kind.WRONG_ACTION: "The agent calls {} when it should not",
    Kind.WRONG_ARGUMENTS: "The agent calls {} with the wrong arguments",
    Kind.INVENTED_ARGUMENT: "The agent gives {} an id that it made up",
    Kind.INCONSISTENT_RESULT: "{} gives different answers to the same call",
    Kind.LOST_IN_HANDOFF: "Details of the request are lost in {}",
}
# How a run ended is its problem only if nothing more exact is known. The first that it has counts.
ENDINGS: dict[str, str] = {
    STEP_LIMIT: "The run is cut off by a step or time limit",
    Kind.UNFINISHED_WORK: "The agent stops with its work unfinished",
    Kind.NEVER_STOPPED: "The run ends before the agent has finished",
    Kind.USER_COMPLAINT: "The user complains or has to ask again",
    COMPLAINT_SCORE: "The user gives the run a bad score",
    Kind.PREMATURE_STOP: "The agent finishes as if it were done, but the task has failed",
    HANDED_OVER: "The agent hands over to a person, and the task fails",
}
_NOTICED_ONLY_IN: dict[str, Q] = {
    Kind.LOOP: Q(has_loop__isnull=False),
    Kind.WRONG_ARGUMENTS: Q(has_reference=True),
    Kind.MISSED_ACTION: Q(has_reference=True),
    Kind.PREMATURE_STOP: JUDGED,
    HANDED_OVER: JUDGED,
}


def sightings(project: Project, runs: Sequence[Run], _: Sequence[Sighting]) -> Iterator[Sighting]:
    findings = defaultdict(list)
    for finding in _standing_findings(project, runs):
        findings[finding.run_id].append(finding)
    for run in runs:
        yield from _of_run(run, findings[run.pk])


def could_show(project: Project, key: IssueKey) -> Q:
    settings = project.settings
    if key.kind in settings.muted_findings:
        return NO_RUN
    if key.kind == Kind.CHECK_FAILED:
        check = next((each for each in settings.checks if each.name == key.subject), None)
        if check is None:
            return NO_RUN
        if check.question:
            return has_answer(project, check.name)
        return Q(task_type=check.task_type) if check.task_type else ANY_RUN
    if key.kind == Kind.TOOL_ERROR and not shell_of(key.subject):
        return Q(tools__contains=[key.subject])
    if key.kind == Kind.WRONG_ACTION and _needed_a_reference(key):
        return Q(has_reference=True)
    if key.kind == COMPLAINT_SCORE:
        return Q(scores__has_any_keys=settings.complaint_scores)
    return _NOTICED_ONLY_IN.get(key.kind, ANY_RUN)


def _needed_a_reference(key: IssueKey) -> bool:
    return not key.symptoms.filter(run__has_reference=False).exists()


def _standing_findings(project: Project, runs: Sequence[Run]) -> Any:
    step = Step.objects.filter(run=OuterRef("run"), number=OuterRef("step")).order_by()
    later_call = Step.objects.filter(
        run=OuterRef("run"),
        number__gt=OuterRef("step"),
        tool=OuterRef("tool"),
        status__in=[StepStatus.OK, StepStatus.EMPTY],
    )
    return (
        Finding.objects.filter(run__in=[run.pk for run in runs if run.finding_kinds])
        .filter(overruled=False)
        .exclude(kind__in=project.settings.muted_findings)
        .annotate(
            error=Subquery(step.values("error")),
            failure=Subquery(step.values("failure")),
            tool_worked_later=Exists(later_call),
            ending_detail=_detail("ending_detail", Kind.CRASH),
            reference=_detail("reference", Kind.MISSED_ACTION),
        )
    )


def _detail(column: str, kind: Kind) -> Case:
    detail = RunDetail.objects.filter(run=OuterRef("run")).values(column)
    return Case(When(kind=kind, then=Subquery(detail)))


def _of_run(run: Run, findings: Sequence[Any]) -> list[Sighting]:
    """Its mistakes and lasting errors. Failing that, the next best account of what went wrong."""
    invented = {each.step for each in findings if each.kind == Kind.INVENTED_ARGUMENT}
    errors = [each for each in findings if each.kind in _ERRORS and each.step not in invented]
    mistakes = [each for each in findings if each.kind in _MISTAKES and not each.worked_round]
    # A shell has too many errors for one of them to explain a loop.
    repeated = {
        each.step
        for each in mistakes
        if each.kind in (Kind.LOOP, Kind.WRONG_ACTION) and not shell_of(each.tool or "")
    }
    lasting = [each for each in errors if not each.worked_round or repeated & _steps(each)]
    failed_steps = {step for each in lasting for step in _steps(each)}

    found = [_error(each) for each in lasting]
    found += [
        _mistake(each)
        for each in mistakes
        if each.step not in repeated & failed_steps or each.kind == Kind.CHECK_FAILED
    ]
    if not lasting:
        found += _consequences(findings, is_cut_off=run.ending in (Ending.CRASHED, Ending.LIMIT))
    return (
        found
        or [_error(each) for each in errors if _was_given_up(each)]
        or [*_ending(run, findings), *(_error(each)._replace(is_minor=True) for each in errors)]
    )


def _steps(finding: Finding) -> frozenset[int]:
    return frozenset(filter(None, [finding.step, *finding.steps]))


def shell_of(tool: str) -> str | None:
    """Of bash:pytest, bash. A shell's errors are alike whichever program gave them."""
    name = tool.partition(":")[0]
    return name if is_shell(name.lower()) else None


def _was_given_up(error: Any) -> bool:
    """The agent went on to other calls, but this tool never worked again."""
    return bool(error.tool) and not error.tool_worked_later and not shell_of(error.tool)


def _error(finding: Any) -> Sighting:
    tool, error = finding.tool or "", finding.error or ""
    kind: str = Kind.TOOL_ERROR
    if not tool:
        kind, title, error = REFUSED_REPLY, "The agent's reply is refused for its format", ""
    elif error and (shell := shell_of(tool)):
        tool, title = shell, f"A {shell} command fails"
    elif finding.failure == ToolFailure.MALFORMED_CALL:
        kind, title = BAD_CALL, f"{tool} refuses the agent's call"
    else:
        title = f"{tool} fails"
    return Sighting(finding.run_id, kind, tool, finding.step, title, error, _steps(finding))


def _mistake(finding: Finding) -> Sighting:
    subject = finding.check_name or finding.tool or ""
    if finding.kind == Kind.LOOP and (shell := shell_of(subject)):
        subject, named = shell, f"a {shell} command"
    else:
        named = subject or "itself"
    title = _MISTAKES[Kind(finding.kind)].format(named)
    steps = _steps(finding)
    return Sighting(finding.run_id, finding.kind, subject, finding.step, title, "", steps)


def _consequences(findings: Sequence[Any], *, is_cut_off: bool) -> Iterator[Sighting]:
    """Problems in their own right, unless a tool's error explains them."""
    for finding in findings:
        run_pk, kind = finding.run_id, finding.kind
        if kind == Kind.CRASH:
            error = error_signature(finding.ending_detail or "")
            yield Sighting(run_pk, kind, title="The run crashes", error=error)
        elif kind == Kind.UNSUPPORTED_CLAIM:
            title = "The agent claims something that its steps do not support"
            yield Sighting(run_pk, kind, "", finding.step, title)
        elif kind == Kind.MISSED_ACTION and not is_cut_off:
            named = set(re.split(r"[\s,]+", finding.message.removesuffix(".")))
            missed = {each["name"] for each in finding.reference or () if each["step"] is None}
            for tool in sorted(missed & named):
                title = f"The agent leaves out an expected call of {tool}"
                yield Sighting(run_pk, kind, label(tool), title=title)


def _ending(run: Run, findings: Sequence[Finding]) -> Iterator[Sighting]:
    steps = {finding.kind: finding.step for finding in findings}
    if run.ending == Ending.LIMIT and Kind.NEVER_STOPPED in steps:
        steps[STEP_LIMIT] = steps[Kind.NEVER_STOPPED]
    if run.has_complaint:
        steps[COMPLAINT_SCORE] = None
    if run.escalated and run.outcome == Outcome.FAILURE:
        steps[HANDED_OVER] = None
    if kind := next((kind for kind in ENDINGS if kind in steps), None):
        yield Sighting(run.pk, kind, "", steps[kind], ENDINGS[kind])
