"""The results as Markdown tables."""

from dataclasses import dataclass, field
from statistics import median

from benchmarks.reporting import table
from benchmarks.scale.jobs import Job
from benchmarks.scale.pages import Page, Timing
from benchmarks.throughput.measuring import LoadResult

_DURING_INGEST_MS = 1000
_LARGEST_MS = 300
_EXPORT_SECONDS = 240  # for 2,000,000 spans


@dataclass
class Size:
    """What was measured with the project at one size."""

    runs: int
    pages: list[Page]
    slowest: dict[str, Timing] = field(default_factory=dict)  # by the name of the page
    during_ingest: dict[str, Timing] = field(default_factory=dict)
    rates: list[LoadResult] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.runs:,} runs"


def page_times(small: Size, large: Size) -> str:
    def row(page: Page) -> list[str]:
        before, after = small.slowest[page.name].ms, large.slowest[page.name].ms
        busy = large.during_ingest.get(page.name)
        return [
            page.name,
            _judged(before, None),
            _judged(after, page.target_ms),
            _judged(after / before, page.most_growth, "{:.1f}×"),
            _judged(busy.ms, _DURING_INGEST_MS) if busy else "",
            str(page.target_ms or ""),
        ]

    head = ["Milliseconds", small.title, large.title, "Ratio", "During ingest", "Target"]
    return table(head, map(row, large.pages))


def largest(size: Size) -> str:
    rows = ([name, _judged(each.ms, _LARGEST_MS)] for name, each in size.slowest.items())
    return table([f"Milliseconds, against a target of {_LARGEST_MS}", size.title], rows)


def _judged(value: float, limit: float | None, form: str = "{:,.0f}") -> str:
    text = form.format(value)
    return f"**{text}, missed**" if limit and value > limit else text


def ingest_rates(small: Size, large: Size) -> str:
    def row(name: str, rate: str) -> list[str]:
        before, after = (median(getattr(t, rate) for t in size.rates) for size in (small, large))
        return [name, f"{before:,.0f}", f"{after:,.0f}", f"{after / before:.0%}"]

    rows = [row("Stored", "stored_rate"), row("Stored and analysed", "analysed_rate")]
    return table(["Spans a second", small.title, large.title, "Kept"], rows)


def job_costs(small: Size, large: Size) -> str:
    def row(before: Job, after: Job) -> list[str]:
        both = (before, after)
        limit = _EXPORT_SECONDS if after.name == "export" else None
        return [
            f"`{before.name}`",
            f"{before.seconds:,.0f} → {_judged(after.seconds, limit)}",
            " → ".join(f"{job.seconds / job.spans * 1e6:,.0f}" for job in both),
            " → ".join(f"{job.peak_memory / 2**20:,.0f}" for job in both),
            " → ".join(f"{job.longest_wait:.1f}" for job in both),
        ]

    head = ["Seconds", "µs a span", "Peak MiB", "Longest wait of a new run, s"]
    return table([f"{small.title} → {large.title}", *head], map(row, small.jobs, large.jobs))


def long_runs(seconds: dict[int, float], waterfall: float, search: float) -> str:
    (short, quick), (long, slow) = seconds.items()
    return (
        f"One run of {short:,} spans is stored and analysed in {quick:.1f} s, "
        f"and one of {long:,} in {slow:.1f} s: {slow / quick:.1f} times as long.\n"
        f"Its waterfall opens in {waterfall:.1f} s, and a first search in it takes {search:.1f} s."
    )
