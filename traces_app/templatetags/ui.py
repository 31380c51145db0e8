"""Figures, times, icons, definitions and code blocks. Every template has them without a `load`."""

import secrets
from datetime import datetime, timedelta
from textwrap import dedent

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from traces_app.templatetags.icons import icon
from traces_app.text import counted
from traces_app.web import formatting

register = template.Library()

register.filter(formatting.percent)
register.filter(formatting.points)
register.filter(formatting.number)
register.filter(formatting.compact)
register.filter(formatting.duration)
register.filter(formatting.duration_ms)
register.filter(formatting.cost)
register.filter(formatting.label)
register.filter(counted)
register.simple_tag(icon)


@register.filter
def when(moment: datetime | None) -> str:
    """A short time in the viewer's zone, with the exact one on hover."""
    if not moment:
        return formatting.UNKNOWN
    now = timezone.localtime()
    local = moment.astimezone(now.tzinfo)
    age = timezone.now() - moment
    if timedelta(0) <= age < timedelta(minutes=1):
        short = "just now"
    elif timedelta(0) <= age < timedelta(hours=1):
        short = f"{age.seconds // 60} min ago"
    else:
        short = f"{local.day} {local:%b}" + (
            f", {local:%H:%M}" if local.year == now.year else f" {local.year}"
        )
    exact = f"{local.day} {local:%B %Y, %H:%M:%S %Z}"
    return format_html(
        '<time class="nowrap" datetime="{}" title="{}">{}</time>', local.isoformat(), exact, short
    )


@register.simple_tag
def term(name: str, definition: str) -> SafeString:
    """A name that opens its definition."""
    return format_html(
        '<button type="button" class="term" popovertarget="{id}">{name}</button>'
        '<span id="{id}" class="popover" popover><strong>{name}</strong>{definition}</span>',
        id=f"term-{secrets.token_hex(4)}",  # unique across fragments that htmx brings in later
        name=name,
        definition=definition,
    )


@register.simple_block_tag
def code(content: SafeString) -> SafeString:
    """A block of code with a copy button. Its variables were escaped as it was rendered."""
    return format_html(
        '<div class="code"><pre><code>{}</code></pre><button type="button" '
        'class="button quiet small square" data-copy aria-label="Copy">{}{}</button></div>',
        mark_safe(dedent(content).strip()),
        icon("copy"),
        icon("check"),
    )
