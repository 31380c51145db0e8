"""Identifies the tool of a call: the name that it counts under, its role, and how it answers."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ingest.steps.answers import CLOSING_TOOL
from ingest.transcript import Step, ToolDefinition
from metrics_app.verdicts.shell import Output, Program, command_of, main_programs, programs_in
from metrics_app.verdicts.tool_names import (
    DESCRIPTION_READ,
    READ_VERBS,
    TESTING,
    THINKING,
    WAITING,
    is_general,
    name_words,
    names_a_person,
    own_words,
    role_by_name,
)
from metrics_app.verdicts.wording import words
from traces_app.project_settings import ProjectSettings, ToolSettings
from traces_app.text import label
from traces_app.vocabulary import Claim, StepKind, ToolRole

_RUNS_CODE = words("python code interpreter repl ipython jupyter script terminal bash shell stdin")
_READ_ONLY_SQL = re.compile(r"\s*(select|show|describe|explain)\b", re.IGNORECASE)
_CHANGING_SQL = re.compile(
    r"\s*(insert\s+into|update\s+\S+\s+set|delete\s+from|(create|drop|alter)\s+table)\b", re.I
)
_GIVING_UP_NAME = re.compile(r"give_up|(?:exit_)?forfeit|report_infeasible")
# Harnesses with only a shell have the agent print an agreed word when it is finished.
CLOSING_WORD = re.compile(r"\b[A-Z_]{0,30}(?:_AND_SUBMIT|FINAL_OUTPUT|TASK_COMPLETE)[A-Z_]{0,30}\b")
_NO_SETTINGS = ToolSettings()


class Tool(NamedTuple):
    name: str  # for a shell, with the program: "bash:pytest"
    role: ToolRole | None  # None for a handoff between agents, and where nothing says
    output: Output = Output.RESULT
    thinks: bool = False
    waits: bool = False
    settings: ToolSettings = _NO_SETTINGS
    closes: Claim | None = None  # what the agent says by calling it, if it ends the run
    command: str | None = None  # a shell's command line
    programs: tuple[Program, ...] = ()


def identify(step: Step, offered: Mapping[str, ToolDefinition], settings: ProjectSettings) -> Tool:
    """The role comes from the project's setting, else the tool's annotation, else its words."""
    definition = offered.get(step.tool or "")
    if step.kind is StepKind.HANDOFF:
        name = label(step.tool or f"handoff to {step.target_agent or 'another agent'}")
        tool = Tool(name, ToolRole.ESCALATE if names_a_person(step.target_agent or "") else None)
    else:
        description = ((definition and definition.description) or "")[:DESCRIPTION_READ]
        tool = _by_arguments(by_name(label(step.tool or "unnamed tool"), description), step)
    if definition and definition.read_only is not None and tool.role is not ToolRole.ESCALATE:
        tool = tool._replace(role=ToolRole.READ if definition.read_only else ToolRole.WRITE)
    if chosen := settings.tools.get(tool.name) or settings.tools.get(step.tool or ""):
        tool = tool._replace(role=chosen.role or tool.role, settings=chosen)
    return tool


def only_thinks(name: str) -> bool:
    """Whether the tool is a scratchpad, which neither reads nor changes anything."""
    return by_name(name).thinks


@lru_cache(maxsize=4096)
def by_name(name: str, description: str = "") -> Tool:
    parts, role = name_words(name), role_by_name(name, description)
    reads = role_by_name(name) is ToolRole.READ
    output = Output.RESULT
    if reads and not TESTING.isdisjoint(parts):
        output = Output.TESTS
    elif not reads and not _RUNS_CODE.isdisjoint(parts):
        output = Output.CONSOLE
    thinks = reads and not THINKING.isdisjoint(parts) and READ_VERBS.isdisjoint(parts)
    waits = not WAITING.isdisjoint(parts)
    return Tool(name, role, output, thinks, waits, closes=_claim_in_name(name))


def _claim_in_name(name: str) -> Claim | None:
    joined = "_".join(own_words(name))
    if _GIVING_UP_NAME.fullmatch(joined):
        return Claim.GAVE_UP
    return Claim.DONE if CLOSING_TOOL.fullmatch(joined) else None


def _by_arguments(tool: Tool, step: Step) -> Tool:
    """Shells, editors, HTTP and SQL tools read or write according to what they are given."""
    if (command := command_of(tool.name, step.arguments)) is not None:
        return _shell(tool.name, command)
    if not isinstance(step.arguments, dict) or tool.role is ToolRole.ESCALATE:
        return tool
    if tool.closes and any(key == "id" or key.endswith(("_id", "Id")) for key in step.arguments):
        return tool._replace(closes=None)  # it completes a task of the user's, not the run
    for key in ("command", "action", "operation", "method"):
        verb = step.arguments.get(key)
        if isinstance(verb, str) and len(verb) < 30 and " " not in verb and is_general(tool.name):
            tool = tool._replace(role=role_by_name(verb.lower()) or tool.role)
    statement = step.arguments.get("sql") or step.arguments.get("query")
    if isinstance(statement, str):
        if _READ_ONLY_SQL.match(statement) and is_general(tool.name):
            return tool._replace(role=ToolRole.READ)
        if _CHANGING_SQL.match(statement) and "search" not in tool.name.lower():
            return tool._replace(role=ToolRole.WRITE)
    return tool


def _shell(shell: str, command: str) -> Tool:
    programs = programs_in(command)
    if not programs:  # no keys at all are how an agent waits for more output
        return Tool(shell, ToolRole.READ, Output.CONSOLE, waits=not command, command=command)
    main = main_programs(programs)[0]
    closes = next(filter(None, map(_claim_in_command, programs)), None)
    return Tool(
        label(f"{shell}:{'submit' if closes is Claim.DONE else main.name}"),
        ToolRole.WRITE if any(program.writes for program in programs) else ToolRole.READ,
        main.output,
        waits=programs[0].name in WAITING or main.name in WAITING,
        closes=closes,
        command=command,
        programs=tuple(programs),
    )


def _claim_in_command(program: Program) -> Claim | None:
    if program.name == "echo" and len(program.arguments) == 1:
        return Claim.DONE if CLOSING_WORD.fullmatch(program.arguments[0].strip("\"'")) else None
    return _claim_in_name(program.name) if program.name in ("submit", "exit_forfeit") else None
