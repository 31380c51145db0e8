"""The part of an exported line that `misstep import` reads back. The rest of it is derived."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from ingest.exporting.saved_issues import SavedChoice, SavedIssues
from ingest.exporting.saved_monitors import MAX_MONITORS, SavedAlert, SavedMonitor
from ingest.exporting.saved_values import Moment
from traces_app.judge_limits import MAX_CRITERIA_LENGTH, MAX_DAILY_RUNS, MAX_DAILY_TOKENS
from traces_app.project_settings import ProjectSettings
from traces_app.request_groups import RequestGroups
from traces_app.vocabulary import CauseGroup, FindingKind, Outcome

VERSION = 1

_Count = Annotated[int, Meta(ge=0, lt=2**31)]
_TraceId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
_CauseKey = Annotated[str, Meta(pattern=r"\A[-a-zA-Z0-9_]{1,64}\Z")]
_Finite = Annotated[float, Meta(ge=-1.7976931348623157e308, le=1.7976931348623157e308)]


class SavedCause(Struct):
    key: _CauseKey
    name: Annotated[str, Meta(max_length=100)]
    group: CauseGroup
    description: Annotated[str, Meta(max_length=200)] = ""
    archived: bool = False
    merged_into: _CauseKey | None = None


class SavedSearch(Struct):
    """A search for task types, with the name of each group that was accepted."""

    learned: RequestGroups
    accepted: dict[Annotated[int, Meta(ge=0, lt=2**31)], Annotated[str, Meta(min_length=1)]]


class SavedJudge(Struct):
    runs: Literal["on_request", "random", "riskiest"]
    percent: Annotated[int, Meta(ge=1, le=100)]
    daily_runs: Annotated[int, Meta(ge=0, le=MAX_DAILY_RUNS)]
    daily_tokens: Annotated[int, Meta(ge=0, le=MAX_DAILY_TOKENS)]
    success_criteria: dict[str, Annotated[str, Meta(max_length=MAX_CRITERIA_LENGTH)]]


class SavedProject(Struct):
    """On the first line only."""

    settings: ProjectSettings
    causes: list[SavedCause] = []
    views: dict[Annotated[str, Meta(max_length=60)], str] = {}
    found_task_types: list[SavedSearch] = []
    judge: SavedJudge | None = None
    issues: SavedIssues = field(default_factory=SavedIssues)
    monitors: Annotated[list[SavedMonitor], Meta(max_length=MAX_MONITORS)] = []
    alerts: list[SavedAlert] = []


class SavedLabels(Struct, omit_defaults=True):
    task_type: str | None = None
    task_id: str | None = None
    trial: _Count | None = None
    variant: str | None = None
    complexity: str | None = None


class SavedScore(Struct):
    name: str
    value: _Finite
    created_at: Moment
    source: str = ""
    comment: str = ""


class Overruled(Struct):
    kind: FindingKind
    anchor: str | None = None


class Suggested(Struct):
    anchor: str
    cause: str | None = None


class SavedReview(Struct):
    """One version of a review. All but a reviewer's current one have `replaced_at`."""

    reviewer: str
    created_at: Moment
    replaced_at: Moment | None = None
    origin_anchor: str | None = None
    cause: SavedCause | None = None
    contributing_anchors: list[str] = []
    note: str = ""
    outcome: Outcome | None = None
    overruled: list[Overruled] = []
    suggestions: Annotated[list[Suggested], Meta(max_length=100)] = []
    in_bulk: bool = False
    copied_from: _TraceId | None = None
    is_final: bool = False

    def __post_init__(self) -> None:
        # Exports of release 0.1.0 name the source of a copy only in its note.
        if self.in_bulk and (named := re.fullmatch(r"Like run ([0-9a-f]{32})\.", self.note)):
            self.copied_from = self.copied_from or named[1]


class SavedChance(Struct):
    value: Annotated[float, Meta(ge=0, le=1)]
    stratum: Annotated[int, Meta(ge=0, lt=2**53)]


class SavedReply(Struct):
    """What the judge's opinions and answers have in common."""

    reason: str
    quote: str
    step_count: _Count
    shortened: str
    model: str
    prompt_version: _Count
    input_tokens: _Count
    output_tokens: _Count
    created_at: Moment


class SavedOpinion(SavedReply):
    outcome: Literal["success", "failure", "unsure"]
    origin_anchor: str | None = None
    cause: SavedCause | None = None
    examples: list[_TraceId] = []


class SavedAnswer(SavedReply):
    question: Annotated[str, Meta(min_length=1, max_length=500)]
    value: Literal["yes", "no", "unsure"]
    anchor: str | None = None


class SavedTrace(Struct):
    trace_id: Annotated[str, Meta(pattern=r"\A(?!0{32})[0-9a-f]{32}\Z")]
    received_at: Moment
    outcome: Outcome | None = None
    labels: SavedLabels | None = None
    scores: list[SavedScore] = []
    reviews: list[SavedReview] = []
    drawn_for: list[Annotated[str, Meta(pattern=r"\A(review|grade)\Z")]] = []
    # OTLP protobuf requests, compressed with zstd. JSON has them in base64.
    spans: bytes = b""
    logs: bytes = b""
    chance: SavedChance | None = None  # of being drawn for grading
    had_grade: bool | None = None  # when it was drawn for grading
    opinion: SavedOpinion | None = None
    answers: list[SavedAnswer] = []
    issue_choices: list[SavedChoice] = []


class SavedLine(Struct):
    misstep_export: int
    traces: list[SavedTrace]
    project: SavedProject | None = None
