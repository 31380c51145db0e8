"""`{% load workbench %}`: filters for the lines of a transcript."""

import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from metrics_app.verdicts.roles import only_thinks
from traces_app.models import Step
from traces_app.vocabulary import StepKind, StepStatus

register = template.Library()

_STRONG = re.compile(r"(?<![\w*])\*\*(?=\w)([^*]+?)(?:\*\*|(?=\*?…$))")


@register.filter
def emphasised(preview: str | None) -> SafeString:
    """A message's preview, with Markdown's bold shown as bold and all else as it was written."""
    return mark_safe(_STRONG.sub(r"<strong>\1</strong>", escape(preview or "")))


@register.filter
def is_thought(step: Step) -> bool:
    """A call that only notes something down, and so reads best as speech."""
    is_call = step.kind == StepKind.TOOL and step.status != StepStatus.ERROR
    return is_call and only_thinks(step.tool or "")
