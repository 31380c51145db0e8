"""Signs of failure in plain text: a leading error, a traceback, an exit code, an error page."""

import re

from metrics_app.verdicts.roles import Tool
from metrics_app.verdicts.shell import Output

EDGE = 2_000  # characters read at each end of a text: failures show there or not at all

_TRACEBACK = "Traceback (most recent call last)"
_LEADING_ERROR = re.compile(
    r"""
    (?:<tool_use_error>|<error>|\[error\]|❌)
  | (?:(?:tool|mcp|http|api|fatal|internal|unexpected|execution|validation)\ )?
    (?:error|exception)(?:\ code)?(?:\ \(?-?\d{1,6}\)?)?\ ?(?::|\ -\ |!|\.?$)
  | (?-i:(?:\w{1,40}\.){0,5}[A-Z]\w{0,60}(?:Error|Exception))(?::|\()
  | error\ (?:while|when|during|in\ call|occurred|execut|call|invok|runn|fetch|pars|connect)
  | an\ (?:unexpected\ |internal\ |unknown\ )?(?:error|exception)\ (?:has\ )?occurred
  | (?:failed|fatal|failure):\ | failed\ to\ \w
  | (?:tool\ (?:call\ |execution\ )?|request\ |command\ |code\ execution\ )(?:failed|timed\ out)
  | HTTP(?:/[\d.]{1,3})?\ [45]\d\d\b(?!\ (?:is|means|errors?\ are)\b)
    # Not a bare "404 Not Found": like a search with no match, that is an answer.
  | [45]\d\d:?\ (?:bad\ |unauthori|forbidden|too\ many|internal\ server|service\ unavailable
        |gateway\ time|client\ error|server\ error)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HTML_HEADING = re.compile(r"<(?:title|h1|body)[^>]{0,200}>\s{0,20}([^<\s][^<]{0,119})", re.I)
_ERROR_HEADING = re.compile(
    r"(?:(?:http )?error:? |http )?[45]\d\d\W{0,3}"
    r"(?:$|\w{0,12} ?(?:error|not f|bad|unauthori|forbidden|many|server|unavailable|temporar|time))"
    r"|(?:internal server error|server error|bad gateway|service (?:temporarily )?unavailable"
    r"|gateway time-?out|access denied|forbidden|(?:page )?not found|(?:application )?error)"
    r"\s*(?:$|[|(:–-])",
    re.IGNORECASE,
)
_EXIT_CODE = re.compile(
    r"\b(?:exit ?(?:code|status)|exited with(?: exit)? code)\W{1,3}(\d{1,3})", re.I
)
_SHELL_COMPLAINT = re.compile(
    r"([\w/.-]{1,40}): .{0,200}(?:not found|No such file|Permission denied)"
)
_TEST_SUMMARY = re.compile(
    r"\b\d{1,6} (?:tests? )?(?:failed|passed)(?:,| in \d|$)|^Ran \d{1,6} tests?", re.MULTILINE
)
_EXCEPTION_LINE = re.compile(r"^[\w.]{0,120}(?:Error|Exception|Timeout)\b(?::.*)?$", re.MULTILINE)
_VERDICT = re.compile(
    r"\b\d{1,6} (?:tests? )?(?:failed|passed|failing|failures?|errors?|problems?)\b"
    r"|\bAssertionError\b|\btests? failed\b|\bno match|^(?:--- )?FAIL(?:ED)?\b"
    r"|\bexit(?:ed with)? ?(?:code|status)\W{1,3}1\b",
    re.IGNORECASE | re.MULTILINE,
)


def gist(text: str) -> str:
    """Of a traceback, the line that names the exception; of anything else, its start."""
    start = text.rfind(_TRACEBACK)
    if start >= 0:
        trace = text[start : start + 10 * EDGE]
        named = _EXCEPTION_LINE.search(trace)
        return (named[0] if named else trace.strip().rpartition("\n")[2])[:EDGE]
    return text[:EDGE].strip()


def error_in_text(text: str, tool: Tool) -> str | None:
    """The error that a result reports, unless it is the report of tests that ran."""
    error = _sign_of_error(text, tool)
    return None if error is None or _TEST_SUMMARY.search(text[-EDGE:]) else error


def _sign_of_error(text: str, tool: Tool) -> str | None:
    head = text[:EDGE]
    if tool.output is not Output.RESULT:
        complaint = _SHELL_COMPLAINT.match(head)
        if complaint and (complaint[1].endswith("sh") or tool.name.endswith(f":{complaint[1]}")):
            return head.partition("\n")[0]
        if tool.output is Output.CONTENT:
            return None
        if exited := _EXIT_CODE.search(head[:200]) or _EXIT_CODE.search(text[-100:]):
            return gist(text) if is_failing_exit(int(exited[1]), tool) else None
        if tool.output is Output.VERDICT:
            return gist(text) if _LEADING_ERROR.match(head) and not shows_verdict(text) else None
        if _TRACEBACK in text[-4 * EDGE :]:
            return gist(text)
    if head.startswith(_TRACEBACK) or _LEADING_ERROR.match(head):
        return gist(text)
    if head.startswith("<") and (heading := _HTML_HEADING.search(head)):
        return heading[1].strip() if _ERROR_HEADING.match(heading[1].strip()) else None
    return None


def is_failing_exit(code: int, tool: Tool) -> bool:
    """From 124 up, the shell is saying that the program timed out, never ran or was killed."""
    return code >= 124 or code < 0 if tool.output is Output.VERDICT else code != 0


def shows_verdict(text: str) -> bool:
    """Whether tests or a search ran to their end, whatever they found."""
    return bool(_VERDICT.search(text[:EDGE]) or _VERDICT.search(text[-EDGE:]))
