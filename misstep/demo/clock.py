"""Simulated time and seeded ids, so that two weeks pass in seconds and always in the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import Span, Tracer, use_span


class Clock:
    def __init__(self, now_ns: int, random: Random) -> None:
        self.now_ns = now_ns
        self._random = random

    def spend(self, seconds: float) -> None:
        """Let about this long pass, with the long tail that real latencies have."""
        self.now_ns += int(seconds * self._random.lognormvariate(0, 0.3) * 1e9)


class SeededIds(IdGenerator):
    def __init__(self, seed: str) -> None:
        self._random = Random(seed)

    def generate_span_id(self) -> int:
        return self._random.getrandbits(64) | 1

    def generate_trace_id(self) -> int:
        return self._random.getrandbits(128) | 1


class ClockedTracer(Tracer):
    """A real tracer whose spans start and end by the simulated clock."""

    def __init__(self, tracer: Tracer, clock: Clock) -> None:
        self._tracer = tracer
        self._clock = clock

    def start_span(self, name: str, *args: Any, **options: Any) -> Span:
        self._clock.spend(0.002)
        return self._tracer.start_span(name, *args, **options | {"start_time": self._clock.now_ns})

    @contextmanager
    def start_as_current_span(self, name: str, **options: Any) -> Iterator[Span]:  # type: ignore[override]
        span = self.start_span(name, **options)
        try:
            with use_span(span, record_exception=False):  # a stack trace would show local paths
                yield span
        finally:
            self._clock.spend(0.002)
            span.end(self._clock.now_ns)
