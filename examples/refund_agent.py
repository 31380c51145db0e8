"""A tiny agent with a real fault, instrumented with nothing but OpenTelemetry.

    python examples/refund_agent.py 1.0 --unlabelled
    python examples/refund_agent.py before

The payment service sometimes answers with an error in place of raising one. The versions `1.0` and
`before` do not look; any other looks, and tries again.

With `--unlabelled` it answers sixty customers as in production, and states only its version.
Without, it refunds thirty test orders, and also states each task and its outcome.
"""

import argparse
import json
import re
from collections.abc import Callable
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

tracer = trace.get_tracer("refund-agent")

refunded: set[int] = set()
busy = set(range(0, 30, 3))


def get_order(order: int) -> dict[str, Any]:
    return {"order": order, "total": 20 + order}


def track_parcel(order: int) -> dict[str, Any]:
    return {"order": order, "arrives_in_days": 2 + order % 3}


def issue_refund(order: int) -> dict[str, Any]:
    if order in busy:
        busy.remove(order)
        return {"error": "payment service temporarily unavailable"}
    refunded.add(order)
    return {"refunded": order}


TOOLS = {tool.__name__: tool for tool in (get_order, track_parcel, issue_refund)}


def call_tool(name: str, **arguments: Any) -> str:
    with tracer.start_as_current_span(f"execute_tool {name}") as span:
        span.set_attribute("gen_ai.operation.name", "execute_tool")
        span.set_attribute("gen_ai.tool.name", name)
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(arguments))
        result = json.dumps(TOOLS[name](**arguments))
        span.set_attribute("gen_ai.tool.call.result", result)
        return result


def agent(request: str, call: Callable[..., str], version: str) -> str:
    """It is handed the function that calls its tools, so that a test can hand it another."""
    order = int(re.findall(r"\d+", request)[0])
    call("get_order", order=order)
    if "refund" not in request:
        parcel = json.loads(call("track_parcel", order=order))
        return f"It arrives in {parcel['arrives_in_days']} days."
    result = json.loads(call("issue_refund", order=order))
    if "error" in result and version not in ("1.0", "before"):
        call("issue_refund", order=order)
    return f"Order {order} has been refunded."


def said(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def run_task(request: str, order: int, options: argparse.Namespace) -> None:
    with tracer.start_as_current_span("invoke_agent support") as run:
        run.set_attribute("gen_ai.operation.name", "invoke_agent")
        run.set_attribute("gen_ai.agent.name", "support")
        run.set_attribute("gen_ai.input.messages", said("user", request))
        answer = agent(request, call_tool, options.version)
        run.set_attribute("gen_ai.output.messages", said("assistant", answer))
        if not options.unlabelled:
            # The outcome comes from the ledger, never from the agent's own word.
            run.set_attribute("task.type", "refund")
            run.set_attribute("task.id", str(order))
            run.set_attribute("task.outcome", "success" if order in refunded else "failure")


def main() -> None:
    parser = argparse.ArgumentParser(description="Send the runs of a tiny agent over OTLP.")
    parser.add_argument("version")
    parser.add_argument("--unlabelled", action="store_true")
    options = parser.parse_args()

    provider = TracerProvider(resource=Resource.create({"service.version": options.version}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    for number in range(30):
        run_task(f"Please refund order {number}.", number, options)
        if options.unlabelled:
            run_task(f"When will my parcel {100 + number} arrive?", 100 + number, options)
    provider.shutdown()


if __name__ == "__main__":
    main()
