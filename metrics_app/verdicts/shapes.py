"""What goes into a verdict on one run besides its transcript, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from traces_app.project_settings import ExpectedAction
from traces_app.vocabulary import (
    Choice,
    Claim,
    FindingKind,
    Outcome,
    OutcomeBasis,
    Response,
    StepStatus,
    Stop,
    ToolFailure,
    ToolRole,
)


@dataclass(frozen=True, slots=True)
class Answered:
    """The judge's answer to the question of a check."""

    value: str
    step: int | None
    reason: str


@dataclass(frozen=True, slots=True)
class Entries:
    """What people and graders said about a run. Steps are named by number."""

    reviewer_outcome: Outcome | None = None
    api_outcome: Outcome | None = None
    scores: Mapping[str, float] = field(default_factory=dict)  # the latest of each name
    wrong_choices: frozenset[int] = frozenset()  # origins with an action-selection cause
    overruled: frozenset[tuple[FindingKind, int | None]] = frozenset()
    answers: Mapping[str, Answered] = field(default_factory=dict)  # by question


@dataclass(slots=True)
class Episode:
    """A failed call, that tool's further failures, and how the agent responded."""

    response: Response | None  # None where the run ended before the agent could respond
    recovered: bool
    last_step: int  # the last step of the episode: the tool's next success, if it had one


@dataclass(slots=True)
class StepVerdict:
    status: StepStatus = StepStatus.OK
    tool: str | None = None  # the name it is counted under: for a shell, with its program
    role: ToolRole | None = None
    failure: ToolFailure | None = None
    error: str | None = None  # the failure's message, without ids and numbers, to group by
    call_key: int = 0  # signed 64-bit hash, equal for equal calls in any run
    choice: Choice | None = None  # None: not judged
    choice_reason: str | None = None
    arguments_match: bool | None = None
    taken_for: str | None = None  # the missed tool that this wrong call stood in for
    loop_start: int | None = None  # on every step of a loop, its first step
    episode: Episode | None = None  # on the failed call that starts one


@dataclass(slots=True)
class Finding:
    kind: FindingKind
    step: int | None  # None where it concerns the whole run
    message: str  # in plain words
    steps: tuple[int, ...] = ()  # the other steps that are its evidence
    wasted_tokens: int | None = None
    overruled: bool = False  # a reviewer disagreed: shown, but in no figure
    worked_round: bool = False  # the agent got past it, so it does not make the run suspect
    check_name: str | None = None  # of the check that was broken


@dataclass(slots=True)
class ArgumentDifference:
    path: str
    expected: str | None  # JSON text; None where the argument is absent
    actual: str | None


@dataclass(slots=True)
class ActionMatch:
    expected: ExpectedAction
    step: int | None  # None: missed
    differences: tuple[ArgumentDifference, ...] = ()


@dataclass(slots=True)
class Lead:
    """Evidence within the run that a step may be the origin."""

    step: int
    rule: str
    cause: str
    reason: str
    weight: float


@dataclass(slots=True)
class Waste:
    """Agent steps that achieved nothing. A step counts under one heading only."""

    loops: int = 0
    failed_calls: int = 0
    repeats: int = 0


@dataclass(slots=True)
class UngradedView:
    """A run as it would be judged with no outcome, review or grade score.

    Whatever guesses at the outcome reads only this, so that its record on graded runs is honest.
    """

    findings: list[Finding]
    suspect: bool
    has_complaint: bool
    calls: list[tuple[str, bool]]  # each call's tool, and whether it failed


@dataclass(slots=True)
class Verdict:
    outcome: Outcome
    outcome_basis: OutcomeBasis | None
    claim: Claim | None
    claim_reason: str
    stop: Stop
    stop_reason: str
    has_loop: bool | None  # None: the calls could not be compared
    steps: list[StepVerdict]  # one for each step of the transcript
    findings: list[Finding]
    reference: list[ActionMatch] | None  # None: the run has no reference
    leads: list[Lead]
    waste: Waste
    min_steps: int | None  # stated by the run or its task type; learned ones come on reading
    has_complaint: bool
    looks_suspect: bool  # it is suspect if it also has no outcome
    ungraded: UngradedView
    escalated: bool
    claimed_over_failure: bool  # said done with a failure still unrecovered
    before_review: "Verdict | None" = None  # only where a review corrected the verdict
