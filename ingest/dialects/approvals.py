"""Recognises what frameworks return in place of a result when a call needs a person's approval."""

import re

# A framework may wrap its sentence, as in `{"error": "…"}` or `Error: …`.
_WRAPPER = r"""\W{0,4}(?:(?:error|result|output|message|tool_use_error)\W{1,4})?(?=\w)"""
_CALL = r"(?:(?:the|this)\ )?(?:tool|function)(?:\ (?:call|use|execution|invocation)){0,2}"
_PERSON = r"(?:(?:the|a)\ )?(?:user|human|reviewer|operator|approver)"
_REFUSED = r"(?:denied|rejected|declined|not\ approved)"
_DENIED = re.compile(
    rf"""{_WRAPPER}(?:
        {_CALL}\ (?:was\ |is\ |has\ been\ )?{_REFUSED}(?:\.|\W*$)
      | (?:{_CALL}|(?:exec\ )?command|patch)\ (?:\S+\ )?(?:was\ |is\ |has\ been\ )?
            (?:{_REFUSED}|cancell?ed)\ by\ {_PERSON}(?!['’]s)
      | (?:{_REFUSED})\ by\ {_PERSON}(?:\.|:|\W*$)
      | {_PERSON}\ (?:has\ )?(?:{_REFUSED}|did\ not\ (?:allow|approve))\ (?:the\ |this\ )?
            (?:tool|function|operation|action|command|permission\ to\ (?:use|run))
      | {_PERSON}\ doesn't\ want\ to\ (?:proceed\ with\ this\ tool|take\ this\ action)
      | permission\ to\ use\ .{{1,300}}\ (?:has\ been|was)\ denied
      | \w+\ requested\ permissions\ to\ .{{1,300}}\ you\ haven't\ granted
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_WAITING = re.compile(
    rf"{_WRAPPER}{_CALL}\ (?:requires|needs|is\ (?:waiting\ for|awaiting))\ (?:\w+\ )?"
    r"(?:confirmation|approval)",
    re.IGNORECASE | re.VERBOSE,
)

DENIED = "The tool call was denied."  # for a sender that marks the denial and gives no reason


def says_denied(text: str | None) -> bool:
    return bool(text and _DENIED.match(text))


def asks_for_approval(text: str | None) -> bool:
    return bool(text and _WAITING.match(text))
