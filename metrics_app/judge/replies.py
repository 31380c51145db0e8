"""Reads a model's reply, and keeps only what can be checked against the run."""

import json
import re
from dataclasses import dataclass
from typing import Any

from metrics_app.judge.errors import JudgeError, Kind
from metrics_app.judge.prompts import Prompt
from metrics_app.judge.run_text import QUOTABLE_FIELDS, RunText, as_text
from traces_app.text import unescaped

_MIN_QUOTE_LENGTH = 3
_FIELD_NAME = re.compile(rf'"(?:{"|".join(QUOTABLE_FIELDS)})":')
# A model that copies from JSON changes its escapes, quotation marks, commas and spacing.
_NOT_COMPARED = re.compile(r"\\+[nrt]|[\\\s,\"'`\u2018\u2019\u201c\u201d]")


@dataclass(frozen=True)
class Reply:
    verdict: str  # the outcome, or the answer to a question
    reason: str
    step: int | None  # only if the quote is in that step
    quote: str
    cause: str | None  # not yet checked against the project's causes


def read_reply(text: str, prompt: Prompt, run: RunText) -> Reply:
    fields = _json_object(text, prompt)
    expected = prompt.schema["properties"]
    verdict_name, step_name = (
        ("answer", "step") if "answer" in expected else ("outcome", "origin_step")
    )
    verdict, allowed = str(fields.get(verdict_name)).lower(), expected[verdict_name]["enum"]
    if verdict not in allowed:
        message = f"The reply's {verdict_name} is none of: {', '.join(allowed)}."
        raise JudgeError(Kind.BAD_REPLY, message)
    reason, quote, cause = (_text(fields.get(name)) for name in ("reason", "quote", "cause"))
    step = _cited_step(fields.get(step_name), quote, run)
    return Reply(verdict, reason, step, quote if step else "", cause or None)


def _json_object(text: str, prompt: Prompt) -> dict[str, Any]:
    """Without a schema, models put their thoughts, a sentence or a code fence around it."""
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    written = text[text.find("{") : text.rfind("}") + 1]
    try:
        fields: dict[str, Any] = json.loads(written, strict=False)
    except (ValueError, RecursionError):
        raise JudgeError(Kind.BAD_REPLY, "The reply is not one JSON object.") from None
    if _comparable(written) in _comparable(prompt.user):
        raise JudgeError(Kind.BAD_REPLY, "The reply only repeats text from the run.")
    return fields


def _cited_step(number: Any, quote: str, run: RunText) -> int | None:
    step = next((step for step in run.steps if str(step["step"]) == str(number)), None)
    wanted = _comparable(_FIELD_NAME.sub("", quote)).strip("{}.…")
    if step is None or len(wanted) < _MIN_QUOTE_LENGTH:
        return None
    content = " ".join(as_text(step[name]) for name in QUOTABLE_FIELDS if name in step)
    return step["step"] if wanted in _comparable(_FIELD_NAME.sub("", content)) else None


def _comparable(text: str) -> str:
    return _NOT_COMPARED.sub("", unescaped(text)).casefold()


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
