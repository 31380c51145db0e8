"""A tiny agent with a real fault, instrumented with nothing but OpenTelemetry.

    python examples/refund_agent.py before
    python examples/refund_agent.py after

It refunds thirty orders. The payment service sometimes answers with an error in place of raising
one. The variant `before` does not look; `after` looks, and tries again.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("refund-agent")

refunded: set[int] = set()
busy = set(range(0, 30, 3))


def get_order(order: int) -> dict[str, Any]:
    return {"order": order, "total": 20 + order}


def issue_refund(order: int) -> dict[str, Any]:
    if order in busy:
        busy.remove(order)
        return {"error": "payment service temporarily unavailable"}
    refunded.add(order)
    return {"refunded": order}


def call(tool: Callable[..., dict[str, Any]], **arguments: Any) -> dict[str, Any]:
    with tracer.start_as_current_span(f"execute_tool {tool.__name__}") as span:
        span.set_attribute("gen_ai.operation.name", "execute_tool")
        span.set_attribute("gen_ai.tool.name", tool.__name__)
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(arguments))
        result = tool(**arguments)
        span.set_attribute("gen_ai.tool.call.result", json.dumps(result))
        return result


def agent(order: int, variant: str) -> str:
    call(get_order, order=order)
    result = call(issue_refund, order=order)
    if variant == "after" and "error" in result:
        call(issue_refund, order=order)
    return f"Order {order} has been refunded."


def said(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def run_task(order: int, variant: str) -> None:
    with tracer.start_as_current_span("invoke_agent refunds") as run:
        run.set_attribute("gen_ai.operation.name", "invoke_agent")
        run.set_attribute("gen_ai.input.messages", said("user", f"Please refund order {order}."))
        run.set_attribute("gen_ai.output.messages", said("assistant", agent(order, variant)))
        # All optional. The outcome comes from the ledger, never from the agent's own word.
        run.set_attribute("task.type", "refund")
        run.set_attribute("task.id", str(order))
        run.set_attribute("task.variant", variant)
        run.set_attribute("task.outcome", "success" if order in refunded else "failure")


if __name__ == "__main__":
    for number in range(30):
        run_task(number, sys.argv[1])
    provider.shutdown()
