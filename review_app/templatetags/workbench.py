"""`{% load workbench %}`: filters for the lines of a transcript."""

import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

_STRONG = re.compile(r"(?<![\w*])\*\*(?=\w)([^*]+?)(?:\*\*|(?=\*?…$))")


@register.filter
def emphasised(preview: str | None) -> SafeString:
    """A message's preview, with Markdown's bold shown as bold and all else as it was written."""
    return mark_safe(_STRONG.sub(r"<strong>\1</strong>", escape(preview or "")))
