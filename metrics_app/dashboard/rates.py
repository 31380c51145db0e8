"""A rate as pages show it: its value, a bar of its interval, and what it rests on."""

from html import escape

from django.utils.safestring import SafeString, mark_safe

from metrics_app.figures.breakdown import Trend
from metrics_app.statistics.rates import Rate
from traces_app.templatetags.ui import term
from traces_app.text import counted
from traces_app.web.formatting import compact, digits_for, percent

_NOTHING_TO_JUDGE = '–<span class="visually-hidden">nothing to judge</span>'


def rate_html(
    rate: Rate,
    url: str,
    unit: str = "run",
    *,
    missing: str | None = None,
    upper_bound: bool = False,
    estimate: bool = False,
    trend: Trend | None = None,
) -> SafeString:
    """A table has dozens of these, and a template would take a quarter of the page's time."""
    if rate.value is None:
        why = term("No figure", missing) if missing else _NOTHING_TO_JUDGE
        return mark_safe(f'<span class="rate none">{why}</span>')
    value, ends = precise(rate), interval(rate)
    look, sign, lead, note, low = "rate", "", "", ends, css_percent(rate.low)
    if upper_bound:
        look, sign, lead, note, low = "rate upper-bound", "≤ ", "At most ", "at most", "0%"
    elif estimate:
        sign, lead = "≈ ", "An estimated "
    basis = f"{', from' if estimate else ' of'} {counted(rate.n, unit)}"
    title = f"{lead}{value}{basis}; 95% interval {ends}."
    if trend:
        title += f" {trend_in_words(trend)}"
    units = "graded" if estimate else unit if rate.n == 1 else f"{unit}s"
    bar = f"--low: {low}; --high: {css_percent(rate.high)}; --value: {css_percent(rate.value)}"
    return mark_safe(f"""
<a class="{look}" href="{escape(url)}" title="{escape(title)}">
  <span class="rate-head"><b>{sign}{escape(value)}</b>{_badge(trend)}</span>
  <span class="interval" style="{bar}"></span>
  <span class="rate-note"><span>{note}</span> <span>{compact(rate.n)} {escape(units)}</span></span>
</a>""")


def precise(rate: Rate) -> str:
    """Adds a decimal where the interval needs one, or is narrow and near 0 or 100%."""
    if rate.value is None or rate.low is None or rate.high is None:
        return percent(None)
    is_near_an_end = 0 < min(rate.value, 1 - rate.value) < 0.1
    is_tight = 0 < rate.value < 1 and digits_for(rate.low, rate.high) > 0
    return percent(rate.value, int(is_tight or (is_near_an_end and rate.high - rate.low < 0.1)))


def interval(rate: Rate, digits: int = 0) -> str:
    if rate.low is None or rate.high is None:
        return ""
    digits = max(digits, digits_for(rate.low, rate.high))
    return f"{rate.low * 100:.{digits}f}–{rate.high * 100:.{digits}f}%"


def css_percent(share: float | None) -> str:
    return f"{(share or 0) * 100:.1f}%"


def trend_in_words(trend: Trend) -> str:
    verdict = "The change is statistically significant"
    if not trend.is_significant:
        verdict = "The difference could be chance"
    before, after = percent(trend.before), percent(trend.after)
    return f"It was {before} before {trend.since}, and {after} since. {verdict}."


def _badge(trend: Trend | None) -> str:
    if not (trend and trend.is_significant):
        return ""
    since = f'<span class="visually-hidden"> points since {escape(trend.since)}</span>'
    tone = "ok" if trend.is_better else "error"
    return f'<span class="trend badge {tone}">{trend.text}{since}</span>'
