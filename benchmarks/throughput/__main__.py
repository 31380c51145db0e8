"""Run the benchmark, and print its tables: `make bench`, or `make bench ARGS=--help`."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial

from benchmarks import reporting
from benchmarks.throughput import chart, tables
from benchmarks.throughput.conversation import measure_conversation
from benchmarks.throughput.measuring import Load, measure_round, standard_loads
from benchmarks.throughput.ours import running_misstep
from benchmarks.throughput.peers import PEERS, Peer, running_peer
from benchmarks.throughput.starts import later_starts
from benchmarks.throughput.workers import measure_workers

_CHART = reporting.ROOT / "docs" / "images" / "throughput.svg"
_SCRATCH_CHART = reporting.ROOT / "test-results" / "throughput.svg"


def main() -> None:
    options = _options()
    peers, loads = [PEERS[name] for name in options.peers], standard_loads(options.spans)
    conditions = _conditions(options.rounds, peers, loads)
    releases = {tables.OURS: sys.executable}
    if options.earlier:
        releases[tables.EARLIER] = options.earlier
    rounds = _measure(options.rounds, releases, peers, loads)
    sections = {
        "comparison": f"{tables.comparison(rounds)}\n\n{conditions}",
        "costs": tables.costs(rounds[tables.OURS]),
        "capacity": tables.capacity(rounds[tables.OURS]),
        "starts": tables.starts({name: [*later_starts(each)] for name, each in releases.items()}),
    }
    print(*sections.values(), sep="\n\n", end="\n\n", flush=True)
    if turns := options.turns:
        sections["conversation"] = tables.conversation(turns, *measure_conversation(turns))
        print(sections["conversation"], end="\n\n", flush=True)
    if options.backlog:
        sections["workers"] = tables.sharing(measure_workers(options.backlog))
        print(sections["workers"], end="\n\n")
    picture = _CHART if options.docs else _SCRATCH_CHART
    picture.parent.mkdir(exist_ok=True)
    picture.write_text(chart.draw(rounds))
    print(f"The chart is {picture.relative_to(reporting.ROOT)}.")
    if options.docs:
        reporting.write_into("performance.md", sections)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.throughput", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--rounds", type=int, default=3, help="how often each product is started and measured")
    add("--spans", type=int, default=18_000, help="in the load `light`; the others follow it")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="none for Misstep alone")
    add("--earlier", metavar="PYTHON", help="also measure the release installed for this Python")
    add("--turns", type=int, default=2000, help="in the long conversation; 0 skips that")
    add("--backlog", type=int, default=60_000, help="spans for the second worker; 0 skips that")
    add("--docs", action="store_true", help="write the tables and the chart into docs/")
    options = parser.parse_args()
    if options.rounds < 1 or options.spans < 60 or min(options.backlog, options.turns) < 0:
        parser.error("give at least 1 round and 60 spans, and no negative number")
    return options


def _measure(
    count: int, releases: dict[str, str], peers: Sequence[Peer], loads: Sequence[Load]
) -> tables.Rounds:
    """The products take turns, so that a slow period of the machine affects them all alike."""
    products = [(name, partial(running_misstep, python), 1.0) for name, python in releases.items()]
    products += [(peer.name, partial(running_peer, peer), peer.share) for peer in peers]
    rounds: tables.Rounds = {name: [] for name, _, _ in products}
    for number in range(1, count + 1):
        for name, start, share in products:
            with start() as product:
                measured = measure_round(product, [load.beginning(share) for load in loads])
            rounds[name].append(measured)
            rates = (f"{load} {taken.stored_rate:,.0f}" for load, taken in measured.loads.items())
            print(f"Round {number}, {name}, spans a second: {'; '.join(rates)}", file=sys.stderr)
    return rounds


def _conditions(rounds: int, peers: Sequence[Peer], loads: Sequence[Load]) -> str:
    sizes = ", ".join(f"{load.counts['spans']:,}" for load in loads)
    versions = "".join(f"{peer.name} {peer.version}. " for peer in peers)
    return f"Rounds: {rounds}. Spans in the four loads: {sizes}. {versions}{reporting.machine()}"


if __name__ == "__main__":
    reporting.run(main)
