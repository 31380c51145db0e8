"""What a tool is for: by the project's setting, else its own annotations, else its name."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ingest.transcript import Step, ToolDefinition
from metrics_app.verdicts.shell import Output, command_of, read_command
from metrics_app.verdicts.wording import words
from traces_app.project_settings import ProjectSettings, ToolSettings
from traces_app.text import label
from traces_app.vocabulary import StepKind, ToolRole

_THINKING = words("think thinking thought reason reasoning reflect scratchpad plan todo todos")
_WAITING = words("sleep wait")
_TESTING = words("test tests pytest unittest lint linter typecheck")
_RUNS_CODE = words("python code interpreter repl ipython jupyter script terminal")
_READ_VERBS = words("""
    get list read search find lookup look fetch retrieve query check view show describe inspect
    count calculate calc compute estimate convert validate verify compare analyze analyse browse
    visit scrape crawl grep glob ls cat head select peek poll preview summarize summarise
    translate classify extract parse detect diagnose recommend suggest explain ask is has can
    load download track ping scan explore evaluate locate identify recall research
""")
_WRITE_VERBS = words("""
    create update delete remove add set put post send write edit modify change cancel book reserve
    issue pay make apply insert append replace move rename upload submit save store transfer
    approve reject enable disable toggle reset start stop restart deploy publish push commit merge
    assign invite share close mark clear place install click patch exchange charge grant revoke
""")
_READ_NOUNS = words("""
    status info information details history weather forecast calculator retriever finder reader
    viewer checker time date price prices balance stats statistics docs documentation faq kb
    knowledge wikipedia wiki results summary report screenshot snapshot logs metrics diff
    availability policy math multiply divide subtract sum
""")
_PEOPLE = words("human humans operator supervisor specialist representative person staff live")
_HANDING = words("transfer handoff handover hand route forward connect contact request call talk")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READ_ONLY_SQL = re.compile(r"\s*(select|show|describe|explain)\b", re.IGNORECASE)
_CHANGING_SQL = re.compile(
    r"\s*(insert\s+into|update\s+\S+\s+set|delete\s+from|(create|drop|alter)\s+table)\b", re.I
)
_NO_SETTINGS = ToolSettings()


class Tool(NamedTuple):
    name: str  # for a shell, with the program: "bash:pytest"
    role: ToolRole | None  # None for a handoff between agents
    output: Output = Output.RESULT
    thinks: bool = False
    waits: bool = False
    settings: ToolSettings = _NO_SETTINGS


def identify(step: Step, offered: Mapping[str, ToolDefinition], settings: ProjectSettings) -> Tool:
    """The tool that a call counts under."""
    if step.kind is StepKind.HANDOFF:
        to_person = not _PEOPLE.isdisjoint(name_words(step.target_agent or ""))
        name = label(step.tool or f"handoff to {step.target_agent or 'another agent'}")
        tool = Tool(name, ToolRole.ESCALATE if to_person else None)
    else:
        tool = _by_arguments(_by_name(label(step.tool or "unnamed tool")), step)
    definition = offered.get(step.tool or "")
    if definition and definition.read_only is not None and tool.role is not ToolRole.ESCALATE:
        tool = tool._replace(role=ToolRole.READ if definition.read_only else ToolRole.WRITE)
    if chosen := settings.tools.get(tool.name) or settings.tools.get(step.tool or ""):
        tool = tool._replace(role=chosen.role or tool.role, settings=chosen)
    return tool


def only_thinks(name: str) -> bool:
    """Whether the tool is a scratchpad, which neither reads nor changes anything."""
    return _by_name(name).thinks


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def role_by_name(name: str) -> ToolRole:
    """The first verb decides. There are few ways to say "read", so the unknown is a write."""
    parts = name_words(name.rpartition("__")[2] or name)  # past an MCP server's prefix
    if not _THINKING.isdisjoint(parts) and (len(parts) == 1 or "thinking" in parts):
        return ToolRole.READ
    hands_over = not _HANDING.isdisjoint(parts) and not _PEOPLE.isdisjoint(parts)
    for word in parts:
        if word in _READ_VERBS or word in _WAITING:
            return ToolRole.READ
        if hands_over or word.startswith("escalat"):
            return ToolRole.ESCALATE
        if word in _WRITE_VERBS:
            return ToolRole.WRITE
    if any(word in _READ_NOUNS or word in _TESTING or word == "think" for word in parts):
        return ToolRole.READ
    return ToolRole.WRITE


@lru_cache(maxsize=4096)
def _by_name(name: str) -> Tool:
    parts, role = name_words(name), role_by_name(name)
    reads = role is ToolRole.READ
    output = Output.RESULT
    if reads and not _TESTING.isdisjoint(parts):
        output = Output.VERDICT
    elif not reads and not _RUNS_CODE.isdisjoint(parts):
        output = Output.CONSOLE
    thinks = reads and not _THINKING.isdisjoint(parts) and _READ_VERBS.isdisjoint(parts)
    return Tool(name, role, output, thinks, waits=not _WAITING.isdisjoint(parts))


def _by_arguments(tool: Tool, step: Step) -> Tool:
    """Shells, editors, HTTP and SQL tools read or write according to what they are given."""
    if command := command_of(tool.name, step.arguments):
        program = read_command(command)
        role = ToolRole.WRITE if program.writes else ToolRole.READ
        name = label(f"{tool.name}:{program.name}")
        return Tool(name, role, program.output, waits=program.name in _WAITING)
    if not isinstance(step.arguments, dict) or tool.role is ToolRole.ESCALATE:
        return tool
    for key in ("command", "action", "operation", "method"):
        verb = step.arguments.get(key)
        if isinstance(verb, str) and verb.lower() in _READ_VERBS and _is_general(tool.name):
            return tool._replace(role=ToolRole.READ)
    statement = step.arguments.get("sql") or step.arguments.get("query")
    if isinstance(statement, str):
        if _READ_ONLY_SQL.match(statement) and _is_general(tool.name):
            return tool._replace(role=ToolRole.READ)
        if _CHANGING_SQL.match(statement) and "search" not in tool.name.lower():
            return tool._replace(role=ToolRole.WRITE)
    return tool


def _is_general(name: str) -> bool:
    """Whether the name leaves open what the tool does, as that of a file editor does."""
    parts = name_words(name)
    return _WRITE_VERBS.isdisjoint(parts) or parts[-1] in ("editor", "tool")
