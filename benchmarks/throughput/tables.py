"""The results as Markdown tables. Every figure is the median of the rounds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.reporting import table
from benchmarks.throughput.measuring import Round
from benchmarks.throughput.ours import PARTS
from benchmarks.throughput.starts import Start
from benchmarks.throughput.workers import Backlog

Rounds = dict[str, list[Round]]  # by product

OURS, EARLIER, BASELINE = "Misstep", "Earlier release", "MLflow"
_LOAD_NAMES = {
    "light": "`light`",
    "chat": "`chat`",
    "small": "4 spans a request",
    "coding": "`coding`",
}
_MIB = 2**20
_MAX_COST_OF_SINGLE_TURNS = 10


@dataclass(frozen=True)
class Measure:
    what: str
    load: str
    read: Callable[[Round], float]
    target: float | None  # for the ratio to the baseline
    more_is_better: bool = False

    @property
    def title(self) -> str:
        return f"{self.what}, {_LOAD_NAMES[self.load]}" if self.load else self.what

    def medians(self, rounds: Rounds) -> dict[str, float]:
        return {product: median(map(self.read, each)) for product, each in rounds.items()}

    def ratio(self, rounds: Rounds) -> float:
        """Computed for each round, because the machine's speed differs between rounds."""
        pairs = zip(rounds[OURS], rounds[BASELINE], strict=True)
        return median(self.read(ours) / self.read(theirs) for ours, theirs in pairs)

    def written(self, ratio: float) -> str:
        return f"{ratio:.1f}×" if self.more_is_better else f"{ratio:.0%}"

    def verdict(self, ratio: float) -> str:
        if self.target is None:
            return ""
        is_met = ratio >= self.target if self.more_is_better else ratio <= self.target
        bound = "or more" if self.more_is_better else "or less"
        return f"{self.written(self.target)} {bound}: {_met(is_met)}"


def _met(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _stored(load: str, target: float | None) -> Measure:
    return Measure("Spans stored a second", load, lambda r: r.loads[load].stored_rate, target, True)


def _analysed(load: str, target: float | None) -> Measure:
    what = "Spans stored and analysed a second"
    return Measure(what, load, lambda r: r.loads[load].analysed_rate, target, True)


def _disk(load: str, target: float | None) -> Measure:
    what = "Bytes of disk a span"
    return Measure(what, load, lambda r: r.loads[load].usage_per_span["disk"], target)


MEASURES = (
    *map(_stored, _LOAD_NAMES, (5, 5, 5, None)),
    *map(_analysed, _LOAD_NAMES, (6, 4, 6, None)),
    _disk("light", 0.45),
    _disk("chat", 0.15),
    _disk("coding", None),
    Measure("MiB of memory at rest", "", lambda r: r.memory_at_rest / _MIB, 0.5),
    Measure("MiB of memory just after the loads", "", lambda r: r.memory_after / _MIB, None),
)


def comparison(rounds: Rounds) -> str:
    has_ratios = BASELINE in rounds
    rows = []
    for measure in MEASURES:
        row = [measure.title, *(f"{value:,.0f}" for value in measure.medians(rounds).values())]
        if has_ratios:
            ratio = measure.ratio(rounds)
            row += [measure.written(ratio), measure.verdict(ratio)]
        rows.append(row)
    return table(["", *rounds, *([f"Against {BASELINE}", "Target"] if has_ratios else [])], rows)


def starts(by_release: dict[str, list[Start]]) -> str:
    def row(title: str, figures: list[float], digits: int) -> list[str]:
        target = f"No more: {_met(figures[0] <= figures[1])}" if figures[1:] else ""
        return [title, *(f"{figure:,.{digits}f}" for figure in figures), target]

    seconds = [median(start.seconds for start in each) for each in by_release.values()]
    memory = [median(start.memory / _MIB for start in each) for each in by_release.values()]
    rows = [row("Seconds of a later start", seconds, 1), row("MiB at rest after it", memory, 0)]
    return table(["", *by_release, "Target"], rows)


def conversation(turns: int, at_once: float, singly: float) -> str:
    ratio, most = singly / at_once, _MAX_COST_OF_SINGLE_TURNS
    row = [f"A conversation of {turns:,} turns", f"{at_once:.1f}", f"{singly:.1f}", f"{ratio:.1f}×"]
    head = ["CPU seconds", "In one request", "A request for each turn", "Ratio", "Target"]
    return table(head, [[*row, f"{most}× or less: {_met(ratio <= most)}"]])


def sharing(backlogs: Iterable[Backlog]) -> str:
    head = ["Workers", "Spans analysed a second", "Runs written by each", "Runs analysed twice"]
    rows = (
        [
            str(backlog.workers),
            f"{backlog.rate:,.0f}",
            " and ".join(f"{share:,}" for share in backlog.shares),
            str(backlog.analysed_twice),
        ]
        for backlog in backlogs
    )
    return table(head, rows)


def costs(rounds: Sequence[Round]) -> str:
    rows = [
        [
            f"CPU of the {part}, µs",
            *(f"{_cost(rounds, load, part) * 1e6:,.0f}" for load in _LOAD_NAMES),
        ]
        for part in PARTS
    ]
    for name, title in (("disk", "Disk, bytes"), ("log", "Write-ahead log, bytes")):
        rows.append([title, *(f"{_cost(rounds, load, name):,.0f}" for load in _LOAD_NAMES)])
    return table(["For one span", *_LOAD_NAMES.values()], rows)


def capacity(rounds: Sequence[Round]) -> str:
    """Extrapolated from the cost of one span. Nothing of this size was run."""
    cases = [(load, power) for power in (8, 9) for load in ("light", "chat")]

    def totals(name: str, unit: float) -> list[str]:
        return [f"{_cost(rounds, load, name) * 10**power / unit:,.1f}" for load, power in cases]

    rows = [[f"Core-hours of the {part}", *totals(part, 3600)] for part in PARTS]
    rows += [["Disk, GB", *totals("disk", 1e9)], ["Log written in all, GB", *totals("log", 1e9)]]
    return table(["", *(f"10<sup>{power}</sup> `{load}`" for load, power in cases)], rows)


def _cost(rounds: Sequence[Round], load: str, name: str) -> float:
    return median(each.loads[load].usage_per_span[name] for each in rounds)
