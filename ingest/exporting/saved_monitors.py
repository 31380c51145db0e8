"""Thresholds and alerts, as the first line of an export holds them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ingest.exporting.saved_values import Moment

MAX_MONITORS = 50
MAX_WINDOW_HOURS = 30 * 24
MAX_MIN_RUNS = 1_000_000

_Figure = Annotated[float, Meta(ge=0, le=1e300)]


class SavedMonitor(Struct):
    metric: str
    window_hours: Annotated[int, Meta(ge=1, le=MAX_WINDOW_HOURS)]
    min_runs: Annotated[int, Meta(ge=1, le=MAX_MIN_RUNS)]
    min: _Figure | None = None
    max: _Figure | None = None
    query: str = ""

    def __post_init__(self) -> None:
        if (self.min is None) == (self.max is None):
            raise ValueError("A monitor has either min or max.")


class SavedMovement(Struct):
    metric: str
    before: _Figure | None
    after: _Figure
    runs: int


class SavedAlert(Struct):
    kind: Literal["change", "silence", "threshold"]
    metric: str
    message: str
    since: Moment
    raised_at: Moment
    created_at: Moment
    ended_at: Moment | None = None
    ending: Literal["recovered", "accepted", "withdrawn", "restarted"] | None = None
    task_type: str | None = None
    environment: str | None = None
    variant: str | None = None
    changes: list[SavedMovement] = []
    query: str = ""
    is_news: bool = False
