"""The results as Markdown tables."""

from dataclasses import dataclass, field
from statistics import median

from benchmarks.reporting import table
from benchmarks.scale.jobs import Job
from benchmarks.scale.pages import Page, Timing
from benchmarks.throughput.measuring import LoadResult

_DURING_INGEST_MS = 1000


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
    busy = large.during_ingest

    def row(page: Page) -> list[str]:
        times = (small.slowest.get(page.name), large.slowest.get(page.name), busy.get(page.name))
        written = ["" if each is None else f"{each.ms:,.0f}" for each in times]
        if page.target_ms is None:
            return [page.name, *written, ""]
        is_met = large.slowest[page.name].ms < page.target_ms
        targets = str(page.target_ms)
        if busy:
            is_met = is_met and busy[page.name].ms < _DURING_INGEST_MS
            targets += f" and {_DURING_INGEST_MS:,}"
        return [page.name, *written, f"{targets}: {'met' if is_met else '**missed**'}"]

    head = ["Milliseconds", small.title, large.title, "During ingest", "Targets"]
    return table(head, map(row, large.pages))


def ingest_rates(small: Size, large: Size) -> str:
    def row(name: str, rate: str) -> list[str]:
        before, after = (median(getattr(t, rate) for t in size.rates) for size in (small, large))
        return [name, f"{before:,.0f}", f"{after:,.0f}", f"{after / before:.0%}"]

    rows = [row("Stored", "stored_rate"), row("Stored and analysed", "analysed_rate")]
    return table(["Spans a second", small.title, large.title, "Kept"], rows)


def job_costs(small: Size, large: Size) -> str:
    def row(before: Job, after: Job) -> list[str]:
        both = (before, after)
        return [
            f"`{before.name}`",
            " → ".join(f"{job.seconds:,.0f}" for job in both),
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
