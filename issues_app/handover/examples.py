"""The runs that a brief quotes: a few with the problem, and one that went well."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Q

from ingest.transcript import Ending
from issues_app.handover.markdown import CodeBlock, Line, Quoted
from issues_app.issues.from_findings import ENDINGS
from issues_app.issues.listing import examples_of
from metrics_app.figures.error_responses import ExampleStep
from metrics_app.figures.steps import WORKED
from metrics_app.suggestions import suggest_origins
from review_app.reader import Reader
from traces_app.filtering.issue_filter import is_in_issue
from traces_app.models import Issue, IssueKey, IssueRun, Run, Step
from traces_app.vocabulary import FindingKind, Outcome, StepKind, StepStatus

EXAMPLES = 3
_FINDINGS = 2
_SPEAKERS = {StepKind.USER.value: "user", StepKind.FINAL.value: "final answer"}
_ABOUT_EXPECTED_CALLS = (FindingKind.MISSED_ACTION, FindingKind.WRONG_ARGUMENTS)


@dataclass(frozen=True)
class Excerpt:
    run: Run
    step: Step | None  # the one that it is built around
    text: CodeBlock


def failures_of(issue: Issue, reader: Reader) -> list[Excerpt]:
    keys = list(issue.keys.all())
    return [_failure(row, keys, reader) for row in examples_of(issue, EXAMPLES)]


def contrast_to(issue: Issue, failures: list[Excerpt]) -> Excerpt | None:
    """The nearest success. Where there is none, a run in which nothing was found wrong."""
    tools = [each.step.tool for each in failures if each.step and each.step.tool]
    tools = [*issue.keys.exclude(subject="").values_list("subject", flat=True), *tools]
    peers = issue.project.runs.filter(task_type__in=issue.task_types, agent_steps__gt=0)
    peers = peers.exclude(is_in_issue(issue.project, issue.number))
    nearest_first = [
        *(
            Q(task_type=each.run.task_type, task_id=each.run.task_id)
            for each in failures
            if each.run.task_id
        ),
        Q(tools__overlap=tools),
        Q(),
    ]
    unremarkable = Q(
        outcome=Outcome.UNKNOWN, suspect=False, ending=Ending.FINISHED, finding_kinds=[]
    )
    for went_well in (Q(outcome=Outcome.SUCCESS), unremarkable):
        for is_near in nearest_first:
            if run := peers.filter(went_well, is_near).first():
                return _contrast(run, tools)
    return None


def step_lines(steps: Iterable[Step | ExampleStep], marked: int | None = None) -> Iterator[Line]:
    """Each line starts with words of ours, so that a run's text cannot pass for another step."""
    for step in steps:
        is_marked = step.number == marked
        start, weight = f"{'>' if is_marked else ' '} {step.number}. ", 1.5 if is_marked else 0.7
        if step.kind not in (StepKind.TOOL, StepKind.HANDOFF):
            speaker = _SPEAKERS.get(step.kind, "agent")
            yield [start, f"{speaker}: ", Quoted(step.text or "(no text)", weight)]
            continue
        tool = Quoted(step.tool or "hand-off")
        yield [start, "call ", tool, "(", Quoted(step.arguments or "", weight), ")"]
        if step.result or step.status == StepStatus.ERROR:
            answer = "failed" if step.status == StepStatus.ERROR else "result"
            yield [f"      {answer}: ", Quoted(step.result or "(no text)", weight * 0.8)]


def _failure(row: IssueRun, keys: list[IssueKey], reader: Reader) -> Excerpt:
    run, kinds = row.run, {key.kind for key in keys}
    findings = run.findings.filter(Q(step=row.step) if row.step else Q(kind__in=kinds))
    found: list[Line] = [
        ["Found: ", Quoted(each.message, 1.5)]
        for each in findings.filter(overruled=False)[:_FINDINGS]
    ]
    found += _expected_calls(row, keys)
    # A guess would only distract from a problem that has an exact step of its own.
    origin, why = _origin(run, reader, may_guess=kinds <= ENDINGS.keys())
    if origin and origin != row.step:
        found.append(why)
    if run.ending != Ending.FINISHED:
        found.append(["Ending: ", Quoted(f"{run.ending} {run.detail.ending_detail or ''}")])
    return _excerpt(run, row.step, origin, found)


def _origin(run: Run, reader: Reader, *, may_guess: bool) -> tuple[int | None, Line]:
    """Where the failure began, which may be well before it shows."""
    if run.origin_step and reader.readable(Run.objects.filter(pk=run.pk)).exists():
        return run.origin_step, [f"A reviewer put the origin at step {run.origin_step}."]
    if may_guess and (guesses := suggest_origins(run)):
        best = guesses[0]
        return best.step, [f"Suggested origin, a guess: step {best.step}. ", Quoted(best.reason)]
    return None, []


def _expected_calls(row: IssueRun, keys: list[IssueKey]) -> list[Line]:
    """The call that was expected at the issue's step or, if it has none, the one left out."""
    tools = {key.subject for key in keys if key.kind in _ABOUT_EXPECTED_CALLS}
    reference = row.run.detail.reference if tools else None
    for each in reference or ():
        if each["step"] == row.step and each["name"] in tools:
            return [["Expected: ", Quoted(each["name"]), " ", Quoted(each["arguments"] or "", 1.5)]]
    return []


def _contrast(run: Run, tools: list[str]) -> Excerpt:
    """Around its first working call of a tool that the issue is about."""
    working = run.steps.filter(status__in=WORKED).values_list("number", flat=True)
    calls = (working.filter(tool=tool).first() for tool in tools)
    return _excerpt(run, next(filter(None, calls), None), None, [])


def _excerpt(run: Run, at: int | None, origin: int | None, found: list[Line]) -> Excerpt:
    """The steps around `at`, or else around the agent's last step, which is always shown."""
    own_steps = run.steps.exclude(kind=StepKind.USER).values_list("number", flat=True)
    last = own_steps.last() or run.step_count
    centre = at or last
    steps = list(run.steps.filter(number__in={centre - 1, centre, centre + 1, origin, last}))
    marked = next((step for step in steps if step.number == at), None)
    return Excerpt(run, marked, CodeBlock([*_head(run), *step_lines(steps, at), *found]))


def _head(run: Run) -> list[Line]:
    labels = {"Task type": run.task_type, "task": run.task_id, "variant": run.variant}
    named = [
        part for name, text in labels.items() if text for part in (f"{name}: ", Quoted(text), "; ")
    ]
    request: list[Line] = [["Request: ", Quoted(run.request)]] if run.request else []
    return [[*named, f"steps: {run.step_count}; outcome: {run.outcome}"], *request]
