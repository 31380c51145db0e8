"""What one very long run costs, to store and analyse, and then to look into."""

from random import getrandbits
from statistics import median

import httpx

from benchmarks.throughput.agents import generate
from benchmarks.throughput.measuring import Load, measure_load
from benchmarks.throughput.ours import RunningMisstep

LENGTHS = (5_000, 50_000)
PARTS = ("waterfall", "search?find=timeout")
_ROUNDS = 3
_LONGEST_RUNS = f"SELECT trace_id FROM traces_app_run ORDER BY span_count DESC LIMIT {_ROUNDS}"


def seconds_for_one_run(misstep: RunningMisstep, spans: int) -> float:
    loads = (list(generate(spans, seed=getrandbits(64), as_one_run=True)) for _ in range(_ROUNDS))
    return median(spans / measure_load(misstep, Load("", load)).analysed_rate for load in loads)


def seconds_to_open(browser: httpx.Client, misstep: RunningMisstep, part: str) -> float:
    """Each of the longest runs is opened only once, because a second time would be cached."""
    runs = misstep.database.execute(_LONGEST_RUNS).fetchall()
    answers = (browser.get(f"runs/{run}/{part}").raise_for_status() for (run,) in runs)
    return median(answer.elapsed.total_seconds() for answer in answers)
