"""The shape of issues in an export. The fields are those of `traces_app.models.issues`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ingest.exporting.saved_values import Moment

_Count = Annotated[int, Meta(ge=0, lt=2**30)]
_Number = Annotated[int, Meta(ge=1, lt=10**8)]
_Name = Annotated[str, Meta(max_length=200)]


class SavedKey(Struct):
    source: _Name
    kind: _Name
    subject: _Name = ""
    words: Annotated[list[_Count], Meta(max_length=100)] = []


class SavedEvent(Struct):
    kind: _Name
    text: str
    created_at: Moment
    author: str | None = None


class SavedIssue(Struct):
    number: _Number
    plain_title: str
    first_seen: Moment
    last_seen: Moment
    title: str | None = None  # if a person wrote it
    merged_into: _Number | None = None
    assignee: str | None = None
    tracker_url: Annotated[str, Meta(pattern=r"\A(https?://[^\x00-\x1f]+)?\Z")] = ""
    first_variant: str | None = None
    task_types: list[str] = []
    status: Literal["open", "regressed", "resolved", "ignored"] = "open"
    closed_at: Moment | None = None
    resolved_in: str | None = None
    tolerated_rate: Annotated[float, Meta(ge=0, lt=1)] | None = None
    until_it_grows: bool = False
    old_hits: _Count = 0
    old_runs: _Count = 0
    clean_runs: _Count = 0
    verified_at: Moment | None = None
    keys: list[SavedKey] = []
    events: list[SavedEvent] = []

    def __post_init__(self) -> None:
        if self.status != "open" and not self.closed_at:
            raise ValueError(f"An issue that is {self.status} needs `closed_at`")
        if self.old_hits > self.old_runs:
            raise ValueError("`old_hits` is more than `old_runs`")


class SavedIssues(Struct):
    issues: list[SavedIssue] = []
    variant_starts: dict[str, Moment] = {}


class SavedChoice(Struct):
    """Someone added the run to an issue, or removed it."""

    issue: _Number
    opened_at: Moment | None  # tells that issue from another project's with the same number
    belongs: bool
    anchor: str | None = None
