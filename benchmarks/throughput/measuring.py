"""Measures one product once: its idle memory, and how fast it stores and analyses each load."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import psutil

from benchmarks.throughput.agents import Counts, Request, generate
from benchmarks.throughput.sender import BenchmarkError, send

_TIMEOUT_SECONDS = 600
_POLL_SECONDS = 0.1
_WARM_UP_SPANS = 400
_STEADY_BYTES = 256 * 1024

Usage = dict[str, float]  # what a product has used so far, such as {"disk": bytes}


class Product(Protocol):
    """A running server, on a store that was empty when it started."""

    url: str
    headers: dict[str, str]

    def processes(self) -> list[psutil.Process]: ...
    def has_stored(self, spans: int) -> bool: ...
    def has_analysed(self) -> bool: ...
    def counts(self) -> Counts: ...
    def usage(self) -> Usage: ...


@dataclass(frozen=True)
class Load:
    name: str
    requests: Sequence[Request]

    @property
    def counts(self) -> Counts:
        return sum((request.counts for request in self.requests), Counts())

    def beginning(self, share: float) -> "Load":
        return Load(self.name, self.requests[: math.ceil(len(self.requests) * share)])


@dataclass(frozen=True)
class LoadResult:
    """What was measured while a product received one load."""

    stored_rate: float  # spans a second
    analysed_rate: float
    usage_per_span: Usage


@dataclass(frozen=True)
class Round:
    loads: dict[str, LoadResult]
    memory_at_rest: float  # bytes
    memory_after: float


def standard_loads(spans: int) -> list[Load]:
    """Loads that cost more per span have fewer spans, so that each takes about the same time."""
    return [
        Load("light", list(generate(spans, "light"))),
        Load("chat", list(generate(spans * 2 // 3, "chat"))),
        Load("small", list(generate(spans // 6, "light", batch=4, seed=2))),
        Load("coding", list(generate(spans // 3, "coding"))),
    ]


def measure_round(product: Product, loads: Iterable[Load]) -> Round:
    at_rest = steady_memory(product)
    # Not timed, so that no load includes a product's lazy imports and first connections.
    measure_load(product, Load("warm-up", list(generate(_WARM_UP_SPANS, "chat", batch=20, seed=0))))
    return Round(
        {load.name: measure_load(product, load) for load in loads}, at_rest, _memory(product)
    )


def measure_load(product: Product, load: Load) -> LoadResult:
    """The clock runs until the rows are in the store: a product may answer before that."""
    spans, expected = load.counts["spans"], product.counts() + load.counts
    before, began = product.usage(), time.monotonic()
    send(product.url, load.requests, product.headers)
    wait_until(lambda: product.has_stored(expected["spans"]), "not every span was stored")
    stored = time.monotonic()
    wait_until(product.has_analysed, "not every run was analysed")
    analysed = time.monotonic()
    usage = {name: (used - before[name]) / spans for name, used in product.usage().items()}
    check_counts(product, expected)
    return LoadResult(spans / (stored - began), spans / (analysed - began), usage)


def check_counts(product: Product, expected: Counts) -> None:
    if (found := product.counts()) != expected:
        raise BenchmarkError(f"Sent {dict(expected)}, but the store holds {dict(found)}.")


def wait_until(condition: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"After {_TIMEOUT_SECONDS} seconds, {otherwise}.")
        time.sleep(_POLL_SECONDS)


def process_tree(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def steady_memory(product: Product) -> int:
    """A server may answer while some of its processes are still loading."""
    previous, deadline = 0, time.monotonic() + _TIMEOUT_SECONDS
    while abs((now := _memory(product)) - previous) > _STEADY_BYTES and time.monotonic() < deadline:
        previous = now
        time.sleep(2)
    return now


def _memory(product: Product) -> int:
    total = 0
    for process in product.processes():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total
