"""One run in each convention that has no recording, written from its specification.

The user asks about Oslo, the model calls `weather`, gets "Rain" and answers "It rains."
Its two model calls use 10 + 20 input tokens and 1 + 2 output tokens.
"""

from json import dumps

from ingest.spans import Event
from tests.ingest.steps.making import Trace, agent, asks, call, returns, says, system, usage, user

ARGUMENTS = {"city": "Oslo"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
OPENAI_TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
OPENAI_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "weather", "arguments": dumps(ARGUMENTS)},
}

# The system prompt, the question, the call, the result and the answer.
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Oslo?"},
    {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Rain"},
    {"role": "assistant", "content": "It rains."},
]
PARTS = [
    system("Be brief."),
    user("Oslo?"),
    asks(call("weather", "c1", **ARGUMENTS)),
    returns("Rain", "c1"),
    says("It rains."),
]
GEMINI = [
    {"role": "system", "parts": [{"text": "Be brief."}]},
    {"role": "user", "parts": [{"text": "Oslo?"}]},
    {"role": "model", "parts": [{"function_call": {"name": "weather", "args": ARGUMENTS}}]},
    {"role": "user", "parts": [{"function_response": {"name": "weather", "response": "Rain"}}]},
    {"role": "model", "parts": [{"text": "It rains."}]},
]


def _langchain(kind, **fields):
    path = ["langchain", "schema", "messages", f"{kind}Message"]
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": fields}


LANGCHAIN = [
    _langchain("System", content="Be brief."),
    _langchain("Human", content="Oslo?"),
    _langchain("AI", content="", tool_calls=[{"name": "weather", "args": ARGUMENTS, "id": "c1"}]),
    _langchain("Tool", content="Rain", tool_call_id="c1"),
    _langchain("AI", content="It rains."),
]
VERCEL_CALL = {"toolCallId": "c1", "toolName": "weather"}
VERCEL = [
    OPENAI[0],
    {"role": "user", "content": [{"type": "text", "text": "Oslo?"}]},
    {"role": "assistant", "content": [{"type": "tool-call", **VERCEL_CALL, "input": ARGUMENTS}]},
    {
        "role": "tool",
        "content": [
            {"type": "tool-result", **VERCEL_CALL, "output": {"type": "text", "value": "Rain"}}
        ],
    },
    OPENAI[4],
]
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}


def _run(
    root, messages, model, tool=None, *, root_name="run", model_name="model", tool_name="weather"
):
    """`model` gives the attributes of a call, or its attributes and its events."""
    trace = Trace(root=root, name=root_name)
    for turn, at in ((1, 2), (2, 4)):
        made = model(messages[:at], messages[at], 10 * turn, turn)
        attributes, events = made if isinstance(made, tuple) else (made, [])
        trace.span(attributes, name=model_name, events=events)
        if tool and turn == 1:
            trace.span(tool, name=tool_name)
    return trace


def _flat(prefix, value):
    if not isinstance(value, dict | list):
        return {} if value is None else {prefix: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in _flat(f"{prefix}.{key}", item).items()}


def genai_structured():
    def model(given, reply, *tokens):
        return (
            CHAT
            | usage(*tokens)
            | {"gen_ai.input.messages": given, "gen_ai.output.messages": [reply]}
        )

    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.arguments": ARGUMENTS,
        "gen_ai.tool.call.result": "Rain",
    }
    return _run(agent("a"), PARTS, model, tool, tool_name="execute_tool weather")


def genai_details_event():
    def model(given, reply, *tokens):
        content = {
            "gen_ai.system_instructions": given[0]["parts"],
            "gen_ai.input.messages": given[1:],
            "gen_ai.output.messages": [reply],
        }
        return CHAT | usage(*tokens), [
            Event("gen_ai.client.inference.operation.details", 0, content)
        ]

    return _run({}, PARTS, model)


def genai_choice_with_calls_beside_the_message():
    def model(given, reply, *tokens):
        events = [
            Event(
                f"gen_ai.{m['role']}.message",
                0,
                {},
                {
                    "id": m.get("tool_call_id"),
                    "content": m["content"],
                    "tool_calls": m.get("tool_calls"),
                },
            )
            for m in given
        ]
        choice = {
            "index": 0,
            "message": {"content": reply["content"]},
            "tool_calls": reply.get("tool_calls"),
        }
        other = {"index": 1, "message": {"content": "Another choice"}}
        return CHAT | usage(*tokens), [
            *events,
            *(Event("gen_ai.choice", 0, {}, c) for c in (other, choice)),
        ]

    return _run({}, OPENAI, model)


def genai_1_27():
    def model(given, reply, spent, made):
        attributes = {
            "gen_ai.system": "openai",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.prompt_tokens": spent,
            "gen_ai.usage.completion_tokens": made,
        }
        return attributes, [
            Event("gen_ai.content.prompt", 0, {"gen_ai.prompt": dumps(given)}),
            Event("gen_ai.content.completion", 0, {"gen_ai.completion": dumps([reply])}),
        ]

    return _run({}, OPENAI, model)


def openllmetry_flattened():
    def plain(message):
        calls = [{"id": one["id"], **one["function"]} for one in message.get("tool_calls", ())]
        return message | {"tool_calls": calls}

    def model(given, reply, spent, made):
        return {
            "llm.request.type": "chat",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.prompt_tokens": spent,
            "gen_ai.usage.completion_tokens": made,
            **_flat("llm.request.functions", [{"name": "weather", "parameters": dumps(SCHEMA)}]),
            **_flat("gen_ai.prompt", [plain(message) for message in given]),
            **_flat("gen_ai.completion", [plain(reply)]),
        }

    tool = {
        "traceloop.span.kind": "tool",
        "traceloop.entity.name": "weather",
        "traceloop.entity.input": dumps({"args": [], "kwargs": ARGUMENTS}),
        "traceloop.entity.output": '"Rain"',
    }
    return _run(
        {"traceloop.span.kind": "agent", "traceloop.entity.name": "a"},
        OPENAI,
        model,
        tool,
        tool_name="weather.tool",
    )


def openinference_with_calls_in_the_contents():
    def flat(side, messages):
        def one(message):
            parts = [{"tool_call": asked} for asked in message.get("tool_calls", ())]
            parts = parts or [{"message_content": {"type": "text", "text": message["content"]}}]
            return {
                "message": {
                    "role": message["role"],
                    "tool_call_id": message.get("tool_call_id"),
                    "contents": parts,
                }
            }

        return _flat(f"llm.{side}_messages", [one(message) for message in messages])

    def model(given, reply, spent, made):  # its kind was evicted
        tokens = {"llm.token_count.prompt": spent, "llm.token_count.completion": made}
        return (
            {"llm.model_name": "gpt-4o"} | tokens | flat("input", given) | flat("output", [reply])
        )

    return _run({"openinference.span.kind": "CHAIN"}, OPENAI, model)


def _vercel(arguments_key, input_key, output_key):
    def model(given, reply, spent, made):
        asked = [VERCEL_CALL | {arguments_key: dumps(ARGUMENTS)}]
        said = (
            {"ai.response.toolCalls": dumps(asked)}
            if made == 1
            else {"ai.response.text": "It rains."}
        )
        return said | {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.model.id": "gpt-4o",
            "ai.model.provider": "openai.chat",
            "ai.prompt.messages": dumps(given),
            "ai.prompt.tools": [
                dumps({"type": "function", "name": "weather", "inputSchema": SCHEMA})
            ],
            f"ai.usage.{input_key}": spent,
            f"ai.usage.{output_key}": made,
        }

    root = {
        "ai.operationId": "ai.generateText",
        "ai.prompt": dumps({"system": "Be brief.", "prompt": "Oslo?"}),
        "ai.response.text": "It rains.",
        f"ai.usage.{input_key}": 30,
    }
    tool = {"ai.operationId": "ai.toolCall"} | _flat(
        "ai.toolCall", {"name": "weather", "id": "c1", "args": dumps(ARGUMENTS), "result": '"Rain"'}
    )
    return _run(root, VERCEL, model, tool, tool_name="ai.toolCall")


def vercel_4():
    return _vercel("args", "promptTokens", "completionTokens")


def vercel_5():
    return _vercel("input", "inputTokens", "outputTokens")


def langfuse():
    def observation(kind, given, returned, **more):
        return _flat(
            "langfuse.observation", {"type": kind, "input": given, "output": returned, **more}
        )

    def model(given, reply, spent, made):
        details = dumps(
            {"input": spent - 4, "input_cached_tokens": 4, "output": made, "total": spent + made}
        )
        return observation(
            "generation",
            dumps(given),
            dumps(reply),
            model={"name": "gpt-4o"},
            usage_details=details,
        )

    tool = observation("tool", dumps({"args": [], "kwargs": ARGUMENTS}), "Rain")
    return _run(observation("agent", "Oslo?", "It rains."), OPENAI, model, tool)


def mlflow():
    def encoded(kind, given, returned, **more):
        fields = {"spanType": kind, "spanInputs": given, "spanOutputs": returned, **more}
        return {f"mlflow.{key}": dumps(value) for key, value in fields.items()}

    def model(given, reply, spent, made):
        more = {
            "llm.model": "gpt-4o",
            "chat.tokenUsage": {"input_tokens": spent, "output_tokens": made},
            "chat.tools": OPENAI_TOOLS,
        }
        return encoded("CHAT_MODEL", {"messages": given}, {"choices": [{"message": reply}]}, **more)

    return _run(
        encoded("AGENT", {"question": "Oslo?"}, "It rains."),
        OPENAI,
        model,
        encoded("TOOL", ARGUMENTS, "Rain"),
    )


def langsmith():
    def run(kind, operation, given, returned):
        content = {"gen_ai.prompt": dumps(given), "gen_ai.completion": dumps(returned)}
        return {"langsmith.span.kind": kind, "gen_ai.operation.name": operation} | content

    def model(given, reply, *tokens):
        returned = {"generations": [[{"text": "", "message": reply}]]}
        return CHAT | run("llm", "chat", {"messages": [given]}, returned) | usage(*tokens)

    root = run("chain", "chain", {"messages": [["user", "Oslo?"]]}, {"messages": LANGCHAIN[1:]})
    tool = run("tool", "execute_tool", ARGUMENTS, {"output": LANGCHAIN[3]})
    trace = _run(root, LANGCHAIN, model, tool | {"langsmith.trace.name": "weather"})
    trace.span(run("prompt", "chat", {"topic": "rain"}, {"messages": LANGCHAIN[:2]}))
    return trace


def pydantic_ai_format_2():
    def model(given, reply, *tokens):
        content = {"gen_ai.input.messages": dumps(given), "gen_ai.output.messages": dumps([reply])}
        return CHAT | usage(*tokens) | content | {"logfire.json_schema": "{}"}

    root = {"agent_name": "a", "final_result": "It rains.", "logfire.msg": "a run"} | usage(30, 3)
    tool = {
        "gen_ai.tool.name": "weather",
        "tool_arguments": dumps(ARGUMENTS),
        "tool_response": "Rain",
    }
    trace = _run(root, PARTS, model, tool, root_name="agent run", tool_name="running tool")
    trace.span(tool | {"logfire.span_type": "pending_span"}, name="running tool")
    return trace


def google_adk_schema_1():
    def own(**fields):
        return _flat("gcp.vertex.agent", fields)

    def model(given, reply, *tokens):
        tools = [{"function_declarations": [{"name": "weather", "parameters": SCHEMA}]}]
        request = {
            "config": {"system_instruction": "Be brief.", "tools": tools},
            "contents": given[1:],
        }
        content = own(llm_request=dumps(request), llm_response=dumps({"content": reply}))
        return {"gen_ai.request.model": "gpt-4o"} | usage(*tokens) | content

    def tool(name, arguments, response):
        shared = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "<not specified>"}
        content = own(tool_call_args=arguments, tool_response=response, llm_request="{}")
        return shared | {"gen_ai.tool.name": name} | content

    trace = _run(
        {},
        GEMINI,
        model,
        tool("weather", dumps(ARGUMENTS), "Rain"),
        root_name="invocation",
        model_name="call_llm",
    )
    trace.span(tool("(merged tools)", "N/A", "<not serializable>"), name="execute_tool (merged)")
    return trace


def google_adk_log_records():
    def model(given, reply, *tokens):
        events = [Event("gen_ai.system.message", 0, {}, {"content": "Be brief."})]
        events += [
            Event("gen_ai.user.message", 0, {}, {"content": message}) for message in given[1:]
        ]
        return CHAT | usage(*tokens), [
            *events,
            Event("gen_ai.choice", 0, {}, {"content": reply, "index": 0}),
        ]

    return _run({}, GEMINI, model)


def any_agent():
    def model(given, reply, spent, made):
        asked = dumps([{"tool.name": "weather", "tool.args": dumps(ARGUMENTS)}])
        first = {"gen_ai.input.messages": dumps(given), "gen_ai.output": asked}
        content = first if made == 1 else {"gen_ai.output": "It rains."}
        return CHAT | {"gen_ai.operation.name": "call_llm"} | usage(spent, made) | content

    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.args": dumps(ARGUMENTS),
        "gen_ai.output": "Rain",
    }
    return _run(agent("a"), OPENAI, model, tool)


def mixed():
    """A Langfuse root, OpenLLMetry's model calls and an OpenInference tool."""
    trace = openllmetry_flattened()
    trace.root.attributes = langfuse().root.attributes
    trace.spans[2].attributes = {
        "openinference.span.kind": "TOOL",
        "tool.name": "weather",
        "output.value": "Rain",
    }
    return trace


SAMPLES = {
    make.__name__: make
    for make in (
        genai_structured,
        genai_details_event,
        genai_choice_with_calls_beside_the_message,
        genai_1_27,
        openllmetry_flattened,
        openinference_with_calls_in_the_contents,
        vercel_4,
        vercel_5,
        langfuse,
        mlflow,
        langsmith,
        pydantic_ai_format_2,
        google_adk_schema_1,
        google_adk_log_records,
        any_agent,
        mixed,
    )
}
