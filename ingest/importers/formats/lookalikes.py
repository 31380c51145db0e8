"""Other tools' files, which Misstep does not read. Some would pass for message lists."""

from typing import Any

# Each is recognised by a record that has all of these keys.
_KEYS = {
    "Braintrust spans": ({"span_id", "root_span_id"}, {"span_attributes", "input"}),
    "W&B Weave calls": ({"op_name", "trace_id", "inputs"},),
    "OpenAI Agents SDK spans": ({"span_data", "trace_id"},),
    "Opik spans": ({"trace_id", "parent_span_id", "project_id", "input"},),
    "a Gemini CLI session": ({"sessionId", "projectHash"},),
}


def likely_name(record: dict[str, Any]) -> str | None:
    if record.get("type") == "thread.started":
        return "the output of `codex exec --json`, whose rollout file can be imported instead"
    keys = record.keys()
    return next((name for name, sets in _KEYS.items() if any(one <= keys for one in sets)), None)
