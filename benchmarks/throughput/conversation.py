"""What a long conversation costs when its turns are sent singly, and when they are sent at once."""

import time
from functools import partial
from secrets import token_hex

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.throughput.agents import Counts, Request, generate
from benchmarks.throughput.ours import PARTS, PROJECT, RunningMisstep, connected, default_server
from benchmarks.throughput.sender import BenchmarkError, send
from tests.server import Server

_SPANS_PER_TURN = 4
_PAUSE_SECONDS = 0.02  # between two requests
_LATEST_RUN = "SELECT span_count FROM traces_app_run ORDER BY first_trace_id DESC LIMIT 1"


def measure_conversation(turns: int) -> tuple[float, float]:
    """The whole server's CPU seconds for the turns in one request, and in a request each."""
    with default_server() as server, connected(server) as misstep:
        _cpu_seconds(server, misstep, _turns(10))  # so that lazy imports are not counted
        # Protobuf messages merge by concatenation.
        whole = Request(b"".join(turn.body for turn in _turns(turns)), Counts())
        whole.counts["spans"] = turns * _SPANS_PER_TURN
        return _cpu_seconds(server, misstep, [whole]), _cpu_seconds(server, misstep, _turns(turns))


def _cpu_seconds(server: Server, misstep: RunningMisstep, requests: list[Request]) -> float:
    before = misstep.usage()
    for request in requests:
        send(misstep.url, [request], misstep.headers)
        time.sleep(_PAUSE_SECONDS)
    server.wait_until_analysed(PROJECT, seconds=600)
    after = misstep.usage()
    ((spans,),) = misstep.database.execute(_LATEST_RUN)
    if spans != sum(request.counts["spans"] for request in requests):
        raise BenchmarkError("The turns did not become one run.")
    return sum(after[part] - before[part] for part in PARTS)


def _turns(count: int) -> list[Request]:
    """A trace a minute, with one conversation id, and with no task that would set them apart."""
    name, now = token_hex(8), time.time()

    def join(span: Span) -> None:
        for pair in list(span.attributes):
            if pair.key == "gen_ai.conversation.id":
                pair.value.string_value = name
            elif pair.key.startswith("task."):
                span.attributes.remove(pair)

    one_turn = partial(generate, _SPANS_PER_TURN, "chat", as_one_run=True, vary=join)
    return [
        request
        for turn in range(count)
        for request in one_turn(seed=hash((name, turn)), end=now + 60 * turn)
    ]
