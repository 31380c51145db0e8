"""One run while it is being judged: what each metric has found, for the next one to use."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from ingest.transcript import SPEECH, Step, Transcript
from metrics_app.verdicts.canonical import call_key
from metrics_app.verdicts.results.console import Console
from metrics_app.verdicts.results.testing import failing_tests, ran_tests
from metrics_app.verdicts.roles import Tool, identify
from metrics_app.verdicts.shapes import ActionMatch, Entries, Finding, StepVerdict
from metrics_app.verdicts.shell import Output, Program
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import (
    Claim,
    FindingKind,
    Outcome,
    StepKind,
    StepStatus,
    Stop,
    ToolFailure,
    ToolRole,
)

_WORKED = (StepStatus.OK, StepStatus.EMPTY)


def is_refused_reply(step: Step) -> bool:
    """A reply that the harness could not read. It ran nothing, and no user saw it."""
    return step.kind in SPEECH and step.error is not None and step.error.rejected


def is_speech(step: Step) -> bool:
    return step.kind in SPEECH and not is_refused_reply(step)


@dataclass(slots=True)
class Failure:
    kind: ToolFailure
    message: str
    transient: bool = False  # also true of a silent failure that reports, say, a rate limit
    no_such_tool: bool = False
    exit_code: int | None = None
    program: Program | None = None  # the one of a command line that failed, if that is clear


@dataclass(slots=True, eq=False)
class Call:
    """A tool or handoff step, with what is known about it."""

    step: Step
    verdict: StepVerdict
    tool: Tool
    failure: Failure | None = None
    worked_round: bool = False  # it failed, but a later call worked in its place
    console: Console | None = None  # for a tool that runs programs
    answer: int | None = None  # equal for equal results of this call; None if it can't be compared
    repeats: "Call | None" = None  # the same call with the same result, and no progress since
    progress: bool = False  # a write that worked and that the run had not made before
    in_loop_repeat: bool = False
    number: int = field(init=False)
    is_handoff: bool = field(init=False)
    # The tools that this call shows to work: for a shell, itself and each program.
    names: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.number = self.step.number
        self.is_handoff = self.step.kind is StepKind.HANDOFF
        self.names = {self.tool.name}
        if self.tool.programs:
            shell = self.step.tool or ""
            self.names = {shell, *(f"{shell}:{program.name}" for program in self.tool.programs)}

    @property
    def worked(self) -> bool:
        return self.verdict.status in _WORKED

    @property
    def writes(self) -> bool:
        return self.tool.role is ToolRole.WRITE

    @property
    def may_write(self) -> bool:
        """Also true of a tool whose role is unknown."""
        return self.writes or (self.tool.role is None and not self.is_handoff)

    @property
    def escalates(self) -> bool:
        return self.tool.role is ToolRole.ESCALATE

    @property
    def runs_code(self) -> bool:
        if self.tool.programs:
            return any(program.runs_code for program in self.tool.programs)
        return self.tool.output in (Output.CONSOLE, Output.TESTS)

    @property
    def failing_tests(self) -> str | None:
        """The line of its result which says that tests failed."""
        output = self.console.output if self.console else self.step.result or ""
        runs_tests = any(program.output is Output.TESTS for program in self.tool.programs)
        is_report = runs_tests or self.tool.output is Output.TESTS or ran_tests(output)
        passed = self.console and self.console.exit_code == 0 and not ran_tests(output)
        return failing_tests(output) if is_report and self.runs_code and not passed else None


@dataclass(slots=True)
class FailureStreak:
    """Calls of one tool that failed in the same way, with no success of it between."""

    failure: Failure
    calls: list[Call]


@dataclass(slots=True)
class Loop:
    steps: list[int]  # in order
    repeats: set[int]  # all but its first round
    description: str


class LastWord(NamedTuple):
    """The agent's own view of how the run ended."""

    claim: Claim | None
    reason: str
    step: int | None = None
    escalated: bool = False
    declined: bool = False  # a refusal, a question or "there is none", any of which may be right
    is_stuck: bool = False  # it could not do the work, and gave no rule as the reason


class StopVerdict(NamedTuple):
    stop: Stop
    reason: str
    step: int | None = None


@dataclass(slots=True)
class Case:
    transcript: Transcript
    entries: Entries
    settings: ProjectSettings
    verdicts: list[StepVerdict] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    call_at: dict[int, Call] = field(default_factory=dict)  # by step number
    outcome: Outcome = Outcome.UNKNOWN
    last_word: LastWord = field(default=LastWord(None, ""))
    # These include what a reviewer has overruled, so that it can be shown as overruled.
    failure_streaks: list[FailureStreak] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    reference: list[ActionMatch] | None = None
    wrong_actions: list[tuple[Call, str]] = field(default_factory=list)  # with the reason
    broken_checks: list[Finding] = field(default_factory=list)
    ignored: list[Call] = field(default_factory=list)  # failures that its final answer leaves out
    findings: list[Finding] = field(default_factory=list)
    text_findings: list[Finding] = field(default_factory=list)  # see `detect_in_text`
    stop_seen: StopVerdict = field(default=StopVerdict(Stop.UNKNOWN, ""))
    stop: StopVerdict | None = None  # None until the case is concluded

    @classmethod
    def open(cls, transcript: Transcript, entries: Entries, settings: ProjectSettings) -> Self:
        case = cls(transcript, entries, settings)
        for step in transcript.steps:
            verdict = StepVerdict()
            case.verdicts.append(verdict)
            if step.kind in (StepKind.TOOL, StepKind.HANDOFF):
                tool = identify(step, transcript.tools, settings)
                verdict.tool, verdict.role = tool.name, tool.role
                verdict.call_key = call_key(step)
                case.call_at[step.number] = Call(step, verdict, tool)
        case.calls = list(case.call_at.values())
        return case

    @property
    def steps(self) -> list[Step]:
        return self.transcript.steps

    @property
    def steps_to_answer(self) -> list[Step]:
        """Without the steps of sub-agents that went on working after the final answer."""
        end = len(self.steps)
        while end and self.steps[end - 1].depth > 0:
            end -= 1
        answered = end > 0 and self.steps[end - 1].kind is StepKind.FINAL
        return self.steps[:end] if answered else self.steps

    def words_at(self, step: Step) -> str | None:
        """What the agent tells its user: a message, or the text beside a call that ends the run."""
        if is_speech(step):
            return step.text
        call = self.call_at.get(step.number)
        return step.reasoning if call and call.tool.closes else None

    def overruled(self, kind: FindingKind, step: int | None) -> bool:
        return (kind, step) in self.entries.overruled

    def standing_reference(self) -> list[ActionMatch] | None:
        """The reference, without the missed actions if a reviewer overruled that finding."""
        if self.reference and self.overruled(FindingKind.MISSED_ACTION, None):
            return [match for match in self.reference if match.step is not None]
        return self.reference
