"""An agent that knows nothing of Misstep: the stock OpenTelemetry SDK and exporter, no more."""

import json

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

REQUEST = "Please refund order 7."
CALLS = [
    ("get_order", {"id": 7}, {"id": 7, "total": 40}),
    ("refund", {"id": 7, "amount": 400}, {"error": "The amount exceeds the order's total"}),
]


def messages(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def main():
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("shop")

    def span(operation, attributes):
        attributes = {"gen_ai.operation.name": operation} | attributes
        return tracer.start_as_current_span(operation, attributes=attributes)

    task = {"task.type": "refund", "task.outcome": "failure"}
    with span("invoke_agent", task | {"gen_ai.agent.name": "support"}):
        for tool, arguments, result in CALLS:
            call = {
                "gen_ai.tool.name": tool,
                "gen_ai.tool.call.arguments": json.dumps(arguments),
                "gen_ai.tool.call.result": json.dumps(result),
            }
            with span("execute_tool", call):
                pass
        answer = {
            "gen_ai.input.messages": messages("user", REQUEST),
            "gen_ai.output.messages": messages("assistant", "Your refund is on its way."),
        }
        with span("chat", answer):
            pass
    provider.shutdown()


if __name__ == "__main__":
    main()
