"""Searches a sentence for a long pattern, which most sentences do not hold."""

import re
from functools import cached_property
from typing import Any

from traces_app.patterns import compile_linear

_TEXT = r"(?:\\.|[^()\\])"
_GROUP = rf"\((?:{_TEXT}|\({_TEXT}*\))*\)"  # with at most one level of groups inside it
_LOOK_AROUND = re.compile(rf"\(\?<?[=!](?:{_TEXT}|{_GROUP})*\)")
_LAYOUT = re.compile(r"(?<!\\)\s+")


class Phrases:
    """A pattern that ignores case. It finds the same as `re`, but rules a sentence out faster.

    RE2 tries first, without the look-arounds, which it lacks and which can only narrow a match.
    Both forms are compiled when first needed, because that would slow the start of a process.
    """

    def __init__(self, pattern: str, *, verbose: bool = False) -> None:
        self._pattern = _LAYOUT.sub("", pattern) if verbose else pattern

    def search(self, sentence: str) -> re.Match[str] | None:
        # Outside ASCII, the two disagree on what a word is.
        if sentence.isascii() and not self._wider.search(sentence.encode()):
            return None
        return self._exact.search(sentence)

    @cached_property
    def _wider(self) -> Any:
        return compile_linear(f"(?i){_LOOK_AROUND.sub('', self._pattern)}")

    @cached_property
    def _exact(self) -> re.Pattern[str]:
        return re.compile(self._pattern, re.IGNORECASE)
