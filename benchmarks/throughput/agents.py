"""Simulated agent runs as OTLP requests. The same seed and profile give the same spans."""

import json
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from benchmarks.throughput.shell import command_and_output
from benchmarks.throughput.words import some_words

# All carry tool arguments and results. In `chat`, each model call repeats the whole history too.
# `coding` has 50 to 100 shell commands with long outputs, and the agent's words beside each.
Profile = Literal["light", "chat", "coding"]
Counts = Counter[str]
COUNTED = ("spans", "runs", "failed runs", "tool calls", "tool errors")

_RUNS_IN_FLIGHT = 8
_WEEK_NS = 7 * 86400e9
TASKS = {
    "refund": ("find_order", "read_policy", "issue_refund", "send_email"),
    "booking": ("search_flights", "get_customer", "reserve_seat", "send_email"),
    "bug_fix": ("search_code", "read_file", "edit_file", "run_tests"),
    "code_review": ("get_diff", "read_file", "run_tests", "post_comment"),
    "research": ("web_search", "fetch_page", "read_file", "save_note"),
    "sql_report": ("list_tables", "describe_table", "run_query", "make_chart"),
    "triage": ("get_ticket", "get_customer", "search_docs", "assign_ticket"),
    "invoice": ("read_pdf", "find_order", "run_query", "post_entry"),
}
_MODELS = (("openai", "gpt-4o"), ("openai", "gpt-4o-mini"), ("deepseek", "deepseek-v3"))
_ERRORS = ("TimeoutError", "NotFoundError", "ValidationError", "RateLimitError")


@dataclass(frozen=True, slots=True)
class Request:
    body: bytes
    counts: Counts  # a run counts in the request that holds its root


def generate(
    spans: int,
    profile: Profile = "light",
    *,
    batch: int = 512,
    seed: int = 1,
    end: float | None = None,
    as_one_run: bool = False,
    vary: Callable[[Span], None] = lambda _: None,
) -> Iterator[Request]:
    """Requests with exactly this many spans in all, from the week before `end` (Unix seconds)."""
    rng, end_ns = Random(f"{seed}/{profile}"), int((end or time.time()) * 1e9)
    if as_one_run:
        stream = _run(rng, spans, end_ns - int(_WEEK_NS), profile)
    else:
        stream = _interleaved(rng, spans, profile, end_ns)
    for first in range(0, spans, batch):
        request, counts = ExportTraceServiceRequest(), Counts()
        group = request.resource_spans.add()
        put(group.resource.attributes, "service.", {"name": "otlp-load"})
        scope = group.scope_spans.add(scope={"name": "otlp_load"})
        for _ in range(min(batch, spans - first)):
            span, counted_as = next(stream)
            vary(span)
            scope.spans.append(span)
            counts.update(["spans", *counted_as])
        yield Request(request.SerializeToString(), counts)


def _interleaved(
    rng: Random, spans: int, profile: Profile, end_ns: int
) -> Iterator[tuple[Span, list[str]]]:
    """Several runs go on at once, as behind a real exporter, and the oldest come first."""
    unplanned = spans
    active: deque[Iterator[tuple[Span, list[str]]]] = deque()
    while unplanned or active:
        while unplanned and len(active) < _RUNS_IN_FLIGHT:
            size = 2 * _tool_calls(rng, profile) + 2
            size = unplanned if unplanned < size + 2 else size
            age = _WEEK_NS * (unplanned - size * rng.random()) / spans
            start = end_ns - int(max(age, size * 9e9))  # so that none ends in the future
            active.append(_run(rng, size, start, profile))
            unplanned -= size
        span, counted_as = next(active[0])
        yield span, counted_as
        active.rotate(-1)
        if not span.parent_span_id:
            active.pop()


def _tool_calls(rng: Random, profile: Profile) -> int:
    if profile == "coding":
        return rng.randint(50, 100)
    return min(round(rng.gammavariate(3, 8 / 3)), 40) + 1


def _run(rng: Random, size: int, start: int, profile: Profile) -> Iterator[tuple[Span, list[str]]]:
    """Model calls and tool calls in turn, then the root, each with the totals that it adds to."""
    agent = _Agent(rng, start, profile)
    loop_from = rng.randrange(size // 2) if size > 12 and rng.random() < 0.12 else size
    agent.tokens = rng.randint(300, 900)
    for step in range(size - 1):
        if step % 2:
            yield (
                agent.call_tool(),
                ["tool calls", "tool errors"] if agent.fails else ["tool calls"],
            )
            continue
        if not loop_from + 1 < step < loop_from + 10:
            agent.choose_call()
        yield agent.call_model(is_last=step == size - 2), []
    failed = rng.random() < 0.08 + 0.1 * min(agent.errors, 3) + 0.45 * (loop_from < size)
    yield agent.root(failed), ["runs", "failed runs"] if failed else ["runs"]


class _Agent:
    def __init__(self, rng: Random, start: int, profile: Profile) -> None:
        self.rng, self.profile = rng, profile
        self.task = rng.choice(list(TASKS))
        provider, self.model = rng.choice(_MODELS)
        self.llm = {"provider.name": provider, "request.model": self.model}
        self.trace_id, self.root_id = rng.randbytes(16), rng.randbytes(8)
        self.conversation = rng.randbytes(8).hex()
        self.start = self.clock = start
        self.tokens = self.errors = 0
        self.history = [
            _message("system", "text", content=some_words(Random(self.task), 100, 200)),
            _message("user", "text", content=some_words(rng, 15, 80)),
        ]

    def choose_call(self) -> None:
        rng = self.rng
        self.tool, self.fails = rng.choice(TASKS[self.task]), rng.random() < 0.06
        self.record = rng.randrange(10**6)
        self.arguments: dict[str, object]
        self.result: object
        if self.profile == "coding":
            command, self.result = command_and_output(rng)
            self.tool, self.arguments = "bash", {"command": command}
        else:
            self.arguments = {"id": self.record, "query": some_words(rng, 3, 20)}
            items = [some_words(rng, 14, 60) for _ in range(rng.randint(1, 7))]
            self.result = {"ref": rng.randbytes(6).hex(), "items": items}
        self.error = rng.choice(_ERRORS)

    def call_model(self, is_last: bool) -> Span:
        rng = self.rng
        self.call_id, spent = f"call_{rng.randbytes(12).hex()}", rng.randint(20, 300)
        if is_last:
            reason, reply = "stop", _message("assistant", "text", content=some_words(rng, 30, 150))
        else:
            call = {"id": self.call_id, "name": self.tool, "arguments": self.arguments}
            reason, reply = "tool_call", _message("assistant", "tool_call", **call)
        values = self.llm | {
            "request.max_tokens": 4096,
            "response.id": f"resp_{rng.randbytes(16).hex()}",
            "response.model": self.model,
            "response.finish_reasons": (reason,),
            "usage.input_tokens": self.tokens,
            "usage.output_tokens": spent,
        }
        if self.profile == "chat":
            values["input.messages"] = self.history
        if self.profile == "coding" and not is_last:
            reply["parts"].insert(0, {"type": "text", "content": some_words(rng, 15, 80)})
        if self.profile != "light":
            values["output.messages"] = [{**reply, "finish_reason": reason}]
        span = self._span("chat", self.model, values)
        span.kind = Span.SPAN_KIND_CLIENT
        self.clock += rng.randint(200, 900) * 10**6 + spent * rng.randrange(2 * 10**7)
        self.tokens += spent + rng.randint(40, 400)
        self.history.append(reply)
        span.end_time_unix_nano = self.clock
        return span

    def call_tool(self) -> Span:
        values = {
            "tool.name": self.tool,
            "tool.type": "function",
            "tool.call.id": self.call_id,
            "tool.description": some_words(Random(self.tool), 10, 25),
            "tool.call.arguments": self.arguments,
            **({} if self.fails else {"tool.call.result": self.result}),
        }
        span = self._span("execute_tool", self.tool, values)
        if self.fails:
            span.status.code = Status.STATUS_CODE_ERROR
            span.status.message = f"{self.error}: {self.tool} failed for id {self.record}"
            put(span.attributes, "error.", {"type": self.error})
            self.errors += 1
        answer = span.status.message or self.result
        self.history.append(
            _message("tool", "tool_call_response", id=self.call_id, response=answer)
        )
        self.clock += int(min(self.rng.lognormvariate(19, 1), 10**10))
        span.end_time_unix_nano = self.clock
        return span

    def root(self, failed: bool) -> Span:
        span = self._span("invoke_agent", f"{self.task}_agent", self.llm)
        span.span_id, span.parent_span_id = self.root_id, b""
        span.start_time_unix_nano, span.end_time_unix_nano = self.start, self.clock + 10**6
        task_id = f"{self.task}-{self.rng.randrange(2000)}"
        outcome = "failure" if failed else "success"
        put(span.attributes, "task.", {"type": self.task, "id": task_id, "outcome": outcome})
        return span

    def _span(self, operation: str, subject: str, values: Mapping[str, object]) -> Span:
        span = Span(
            name=f"{operation} {subject}",
            kind=Span.SPAN_KIND_INTERNAL,
            trace_id=self.trace_id,
            span_id=self.rng.randbytes(8),
            parent_span_id=self.root_id,
            start_time_unix_nano=self.clock,
        )
        shared = {"agent.name": f"{self.task}_agent", "conversation.id": self.conversation}
        put(span.attributes, "gen_ai.", {"operation.name": operation, **shared, **values})
        return span


def _message(role: str, kind: str, **part: object) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": kind, **part}]}


def put(attributes: Any, prefix: str, values: Mapping[str, object]) -> None:
    for key, value in values.items():
        slot = attributes.add(key=prefix + key).value
        if isinstance(value, int):
            slot.int_value = value
        elif isinstance(value, tuple):
            for item in value:
                slot.array_value.values.add(string_value=item)
        else:
            slot.string_value = value if isinstance(value, str) else json.dumps(value)
