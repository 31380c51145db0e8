"""Separates what a command printed from what the harness says about it, such as its exit code."""

import re
from typing import Any, NamedTuple

from metrics_app.verdicts.results.error_text import EDGE, OPENING

NOTICE_READ = 30_000  # a notice may quote the whole command before it says what happened
HEADER_LINES = 6
FOOTER_LINES = 8
MAX_STATUS_FIELDS = 5

_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
_OUTPUT_KEYS = ("output", "stdout", "output_head", "output_tail", "content", "result", "stderr")
_STREAM_KEYS = ("stdout", "stderr", "output")
_NOTICE_KEYS = ("exception_info", "error", "message")
_EXIT_TAG = re.compile(r"<(return_?code|exit[_-]?(?:code|status))>\s?(-?\d{1,10})\s?</\1>")
_EXIT_LINE = re.compile(
    r"""
    [\W_]{0,5}(?:error:\ )?(?:the\ )?
    (?:(?:last\ )?(?:command|process|script|program|shell|execution)\b.{0,200}?)?
    (?: (?:exit|return)[ _]?(?:code|status|value)(?:\ (?:was|is))?
      | (?:exited|(?:finished|completed|failed|terminated)(?=\ with\ (?:code|status)))
        (?:\ with)?(?:\ non-?zero)?(?:\ (?:exit|return))?(?:\ (?:code|status))?
      | exit(?=\W{1,2}\d{1,3}[\])]) | (?:rc|exit)(?=[=:])
    )[ :=(]{1,3}(-?\d{1,10})(?!\w)(?P<rest>.{0,300})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DIGIT = re.compile(r"\d")
# OpenHands follows the output with notes, such as the working directory.
_BRACKETED_NOTE = re.compile(r"\[(?:The command completed|Current working|Python interpreter).*\]")
_MARKUP = re.compile(r"</?(?:output(?:_head|_tail)?|stdout|stderr|error|tool_use_error)>")
_EXCEPTION_TAG = re.compile(r"<exception>(.*?)</exception>", re.DOTALL)
_ABOUT_THE_CALL = re.compile(
    r"\W{0,3}(?:error: )?(?:(?:the|your) )?(?:(?:last|previous|bash|shell|code|tool) )?"
    r"(?:command|process|execution|script|timed out|timeout|killed)\b",
    re.IGNORECASE,
)
_TIMED_OUT = re.compile(
    r"timed out|killed after \d|took (?:more|longer) than|time limit"
    r"|timeout (?:after|of|exceeded|reached)"
    r"|exceeded (?:the |its )?(?:\S{1,12} ){0,2}time-?out|did not (?:finish|complete) (?:with)?in",
    re.IGNORECASE,
)
_QUOTED_COMMAND_TIMED_OUT = re.compile(
    r"(?:</command>|['`\"]|\nThe previous command) (?:timed out|was cancelled because it took)"
)


class Console(NamedTuple):
    output: str  # of a long one, both ends
    exit_code: int | None = None
    timed_out: bool = False
    notice: str = ""  # the harness's own words, where it keeps them apart

    @property
    def has_status(self) -> bool:
        return self.exit_code is not None or self.timed_out


def read_console(text: str, value: Any, marked: bool) -> Console:
    """`value` is the parsed result, and `marked` says that the sender marked the call as failed."""
    if isinstance(value, dict) and (console := _from_fields(value)):
        return console
    notice = ""
    if tag := _EXCEPTION_TAG.match(text[:NOTICE_READ]):
        notice, text = tag[1], text[tag.end() :].lstrip()
    exit_code, output = _exit_code(_ends(text), marked)
    timed_out = exit_code != 0 and bool(_TIMED_OUT.search(notice) or _says_timed_out(text))
    return Console(_MARKUP.sub("", output).strip(), exit_code, timed_out, notice)


def is_only_a_status(text: str, value: Any) -> bool:
    """Whether the result as a whole is a harness's report on a command, and not some content."""
    if isinstance(value, dict):
        return len(value) <= MAX_STATUS_FIELDS and not value.keys().isdisjoint(_STREAM_KEYS)
    is_one_notice = len(text) < OPENING and "\n" not in text and _ABOUT_THE_CALL.match(text)
    return bool(is_one_notice or _EXIT_TAG.match(text))


def _from_fields(fields: dict[str, Any]) -> Console | None:
    metadata = fields.get("metadata")
    holders = (fields, metadata) if isinstance(metadata, dict) else (fields,)
    codes = (holder.get(key) for holder in holders for key in _EXIT_KEYS)
    exit_code = next((code for code in codes if type(code) is int), None)
    flagged = any(fields.get(key) is True for key in ("timed_out", "timedOut", "timeout"))
    if exit_code is None and "stdout" not in fields:
        return None
    output, notice = (
        "\n".join(fields[key] for key in keys if isinstance(fields.get(key), str))
        for keys in (_OUTPUT_KEYS, _NOTICE_KEYS)
    )
    said = bool(_TIMED_OUT.search(notice[-EDGE:])) or _says_timed_out(output)
    return Console(_ends(output).strip(), exit_code, flagged or (said and exit_code != 0), notice)


def _ends(text: str) -> str:
    return text if len(text) <= 4 * EDGE else f"{text[:EDGE]}\n{text[-3 * EDGE :]}"


def _exit_code(text: str, marked: bool) -> tuple[int | None, str]:
    """The exit code, and the text without it.

    A program may print an exit code too, so the harness's is told by its place: before a line
    that announces the output, first in a result marked as failed, and otherwise last.
    """
    if tag := _EXIT_TAG.search(text):
        return int(tag[2]), text[: tag.start()] + text[tag.end() :]
    lines = text.split("\n")
    header = range(min(len(lines), HEADER_LINES))
    footer = range(len(lines) - 1, max(0, len(lines) - FOOTER_LINES) - 1, -1)
    announced = next((at for at in header if lines[at].strip().lower() == "output:"), 0)
    for place in dict.fromkeys((*range(max(announced, marked)), *footer, *header[:2])):
        if _DIGIT.search(lines[place]) and (match := _EXIT_LINE.fullmatch(lines[place].rstrip())):
            before = lines[:place] if place >= announced else []
            after = lines[max(place, announced) + 1 :]
            rest = match["rest"].strip(" .:)]") if len(lines) == 1 else ""
            while before and _BRACKETED_NOTE.fullmatch(before[-1]):
                before.pop()
            kept = (line for line in after if not _BRACKETED_NOTE.fullmatch(line))
            return int(match[1]), "\n".join([*before, rest, *kept])
    return None, text


def _says_timed_out(text: str) -> bool:
    """Whether the first or the last line is a notice of a time-out."""
    first, last = text[:EDGE].partition("\n")[0], text[-EDGE:].rstrip().rsplit("\n", 4)[-4:]
    notices = list(filter(_ABOUT_THE_CALL.match, {first, *last}))
    if any(map(_TIMED_OUT.search, notices)):
        return True
    return first in notices and bool(_QUOTED_COMMAND_TIMED_OUT.search(text[:NOTICE_READ]))
