"""Decides how each part of an opened step is shown: as prose, a command, a diff or data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.safestring import mark_safe

from ingest.transcript import Step
from metrics_app.analysis.previews import command_output
from metrics_app.verdicts.shell import COMMAND_KEYS, command_of
from review_app.runs.code_blocks import Rendered, render_change, render_command, render_text
from review_app.runs.payloads import render_data, render_prose
from review_app.runs.search import parts_of

_EDITS_SHOWN = 10
_OLD_AND_NEW = (
    *((f"old{ending}", f"new{ending}") for ending in ("_string", "_str", "_text", "_content", "")),
    *((f"old{ending}", f"new{ending}") for ending in ("String", "Text")),
    ("search", "replace"),
)


@dataclass(frozen=True)
class Part:
    name: str  # as in the address of its whole text
    content: Rendered
    size: int = 0  # in bytes
    title: str | None = None  # if it is not the name
    exit_code: int | None = None


def shown_parts(step: Step) -> dict[str, Part]:
    command = command_of(step.tool or "", step.arguments)
    parts = {}
    for name, text in parts_of(step).items():
        title = exit_code = None
        if name in ("text", "reasoning"):
            content = render_prose(text)
        elif name == "arguments":
            title, content = _arguments(step.arguments, command)
        elif name == "result" and command is not None:
            printed, exit_code, others = command_output(text)
            title, content = "Output", _together([render_text(printed)] if printed else [], others)
        else:
            content = render_data(text)
        parts[name] = Part(name, content, len(text.encode(errors="replace")), title, exit_code)
    if step.proposed_arguments is not None:
        title = "What the model asked for, before the arguments were changed"
        parts["proposed"] = Part("proposed", render_data(step.proposed_arguments), title=title)
    return parts


def _arguments(arguments: Any, command: str | None) -> tuple[str | None, Rendered]:
    fields = arguments if isinstance(arguments, dict) else {}
    if command:
        others = {key: value for key, value in fields.items() if key not in COMMAND_KEYS}
        return "Command", _together([render_command(command)], others)
    listed = fields.get("edits")
    edits = listed if isinstance(listed, list) and len(listed) <= _EDITS_SHOWN else [fields]
    changes = [next(_changes(edit), None) for edit in edits]
    if not changes or None in changes:
        return None, render_data(arguments)
    used = {"edits", *(key for pair in _OLD_AND_NEW if set(pair) <= set(fields) for key in pair)}
    others = {key: value for key, value in fields.items() if key not in used}
    return "Edit", _together([*([render_data(others)] if others else []), *filter(None, changes)])


def _changes(edit: Any) -> Iterator[Rendered]:
    for keys in _OLD_AND_NEW if isinstance(edit, dict) else ():
        old, new = map(edit.get, keys)
        if isinstance(old, str) and isinstance(new, str):
            yield render_change(old, new)


def _together(blocks: list[Rendered], fields: dict[str, Any] | None = None) -> Rendered:
    blocks = [*blocks, render_data(fields)] if fields else blocks
    html = mark_safe("".join(block.html for block in blocks))
    return Rendered(html, any(block.is_cut for block in blocks))
