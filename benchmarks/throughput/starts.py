"""How long `misstep serve` takes to start on an existing data directory, and its memory at rest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.throughput.measuring import steady_memory
from benchmarks.throughput.ours import connected, default_server

_STARTS = 3


@dataclass(frozen=True)
class Start:
    seconds: float  # until it prints its sign-in link
    memory: float  # bytes


def later_starts(python: str) -> Iterator[Start]:
    with default_server(python) as server:
        for _ in range(_STARTS):
            server.stop()
            began = time.monotonic()
            server.start()
            seconds = time.monotonic() - began
            with connected(server) as misstep:
                yield Start(seconds, steady_memory(misstep))
