"""All that the judge may know of a run, redacted. Grading the run changes none of it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ingest.transcript import Step, ToolDefinition, Transcript
from metrics_app.verdicts.shapes import UngradedView
from metrics_app.verdicts.suspicion import not_muted
from traces_app.project_settings import ProjectSettings
from traces_app.redaction.text import TextRedactor
from traces_app.text import json_text, storable, storable_value
from traces_app.vocabulary import StepKind

Record = dict[str, Any]  # one line of the prompt

# The fields of a step that hold what was said or done in it. A quote must come from these.
QUOTABLE_FIELDS = ("reasoning", "text", "tool", "arguments", "result", "error", "denied")
_MAX_FINDINGS = 30


@dataclass(frozen=True)
class RunText:
    setting: Record  # the instructions, and whatever else came before the first step
    tools: list[Record]
    steps: list[Record]  # step N is at index N - 1
    ending: Record
    findings: list[Record]

    @property
    def has_content(self) -> bool:
        """False if the sender or the project recorded only the names of the calls."""
        return any(step.keys() & {"text", "arguments", "result"} for step in self.steps)


def run_text(
    transcript: Transcript, view: UngradedView, settings: ProjectSettings, redactor: TextRedactor
) -> RunText:
    def record(**fields: Any) -> Record:
        return redacted_record(redactor, **fields)

    steps = transcript.steps
    shows_request = any(step.kind is StepKind.USER and step.text for step in steps)
    shows_answer = any(step.text == transcript.final_answer for step in steps)
    has_several_agents = len({step.agent for step in steps} - {None}) > 1
    return RunText(
        setting=record(
            instructions=transcript.instructions,
            earlier_messages=transcript.context,
            request=None if shows_request else transcript.request,
        ),
        tools=[record(**_tool_fields(tool)) for tool in transcript.tools.values()],
        steps=[record(**_step_fields(step, has_several_agents)) for step in steps],
        ending=record(
            ending=transcript.ending.value,
            detail=transcript.ending_detail,
            answer=None if shows_answer else transcript.final_answer,
        ),
        findings=[
            record(finding=finding.kind.value, at_step=finding.step, message=finding.message)
            for finding in list(not_muted(view.findings, settings))[:_MAX_FINDINGS]
        ],
    )


def redacted_record(redactor: TextRedactor, **fields: Any) -> Record:
    """Spans were redacted when they came, but the project may have added patterns since."""
    present = {name: value for name, value in fields.items() if value not in (None, "", [])}
    return {name: _redacted(redactor, value) for name, value in present.items()}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def _redacted(redactor: TextRedactor, value: Any) -> Any:
    """JSON text is parsed, because it would take more tokens with every quote escaped."""
    if isinstance(value, int):
        return value
    text = redactor.redact(storable(as_text(value)))
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return storable_value(json.loads(text))
    return text


def _tool_fields(tool: ToolDefinition) -> Record:
    parameters = (tool.schema or {}).get("properties")
    return {
        "offered_tool": tool.name,
        "parameters": list(parameters) if isinstance(parameters, dict) else None,
        "description": tool.description,
    }


def _step_fields(step: Step, with_agent: bool) -> Record:
    return {
        "step": step.number,
        "kind": step.kind.value,
        "agent": step.agent if with_agent else None,
        "to_agent": step.target_agent,
        "reasoning": step.reasoning,
        "text": step.text,
        "tool": step.tool,
        "arguments": step.arguments,
        "result": step.result,
        "error": step.error and (step.error.message or step.error.type or "The call failed."),
        "denied": step.denial,
    }
