"""A project's own patterns: checking them, and finding cheaply where they might match."""

import re

from django.core.exceptions import ValidationError

from traces_app.patterns import PatternError, compile_typed
from traces_app.redaction.secrets import Rule

MAX_PATTERNS = 50

_ANCHOR_OR_OTHER = re.compile(
    r"(?P<anchor>[$^]|\\[bBAz])|\\[pP]\{.*?\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]", re.DOTALL
)


def check_patterns(patterns: list[str]) -> None:
    """A validator for the form and the API."""
    if len(patterns) > MAX_PATTERNS:
        raise ValidationError(f"A project can have at most {MAX_PATTERNS} patterns.")
    try:
        for pattern in patterns:
            own_rule(pattern)
    except PatternError as error:
        raise ValidationError(str(error)) from None


def own_rule(pattern: str) -> Rule:
    compiled = compile_typed(pattern)
    if compiled.fullmatch(""):
        raise PatternError(f"{pattern} matches empty text. Make at least one character required.")
    return Rule(compiled)


def hint_for(pattern: str) -> str:
    """A pattern that matches wherever this one could once its text is serialised.

    There, other bytes stand before and after each text, so anchors must go. And an escape
    can hide any character.
    """
    if r"\Q" in pattern:  # quoting changes what counts as an anchor
        return ""
    unanchored = _ANCHOR_OR_OTHER.sub(lambda part: "(?:)" if part["anchor"] else part[0], pattern)
    return rf"{unanchored}|\\|%[0-9A-F]{{2}}"
