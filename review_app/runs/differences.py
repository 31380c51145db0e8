"""Picks out the words in which two texts differ."""

import re

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from rapidfuzz.distance import Indel

_TOKENS = re.compile(r"[\w.-]+|\W")


def marked(text: str | None, other: str | None) -> SafeString:
    """The text as HTML, with <mark> around what the other one lacks."""
    tokens = _TOKENS.findall(text or "")
    html = []
    for change in Indel.opcodes(tokens, _TOKENS.findall(other or "")):
        if part := "".join(tokens[change.src_start : change.src_end]):
            is_same = change.tag == "equal"
            html.append(escape(part) if is_same else format_html("<mark>{}</mark>", part))
    return mark_safe("".join(html))
