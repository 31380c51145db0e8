"""`{% load figures %}`: the filter bar, rates, charts, and links to the runs behind them."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from metrics_app.charts.shapes import Chart
from metrics_app.dashboard import filter_bar as bar
from metrics_app.dashboard.cells import cell_of, joined
from metrics_app.dashboard.filter_words import describe_period
from metrics_app.dashboard.weekly_sample import weekly_sample_size
from metrics_app.figures.breakdown import Trend
from metrics_app.figures.definitions import METRICS, TERMS
from metrics_app.figures.groups import Group
from metrics_app.statistics.rates import Rate, ratio
from traces_app.filtering.selection import Selection, page_url
from traces_app.templatetags.ui import term
from traces_app.web.formatting import percent

register = template.Library()
register.filter("over", ratio)


@register.simple_tag(takes_context=True)
def link(context: template.Context, page: str, *queries: str) -> str:
    """The address of a page of this project, under all of these query strings."""
    return page_url(context["request"].project, page, joined(*queries))


@register.simple_tag
def weekly_sample(selection: Selection) -> int:
    return weekly_sample_size(selection)


@register.simple_tag
def define(name: str) -> SafeString:
    """A metric, by its key, or another term, as a name that opens its definition."""
    if name in METRICS:
        return term(METRICS[name].name, METRICS[name].definition)
    return term(name, TERMS[name])


@register.filter
def interval(rate: Rate, digits: int = 0) -> str:
    if rate.low is None or rate.high is None:
        return ""
    return f"{rate.low * 100:.{digits}f}–{rate.high * 100:.{digits}f}%"


@register.filter
def trend_in_words(trend: Trend) -> str:
    verdict = "The change is statistically significant"
    if not trend.is_significant:
        verdict = "The difference could be chance"
    before, after = percent(trend.before), percent(trend.after)
    return f"It was {before} before {trend.since}, and {after} since. {verdict}."


@register.filter
def css_percent(share: float | None) -> str:
    return f"{(share or 0) * 100:.1f}%"


@register.filter
def as_typed(share: float) -> str:
    """A share as the number that someone would type before a percent sign."""
    return f"{share * 100:g}"


@register.filter
def precise(rate: Rate) -> str:
    """Adds a decimal where the value is near 0 or 100% and its interval is narrow."""
    if rate.value is None or rate.low is None or rate.high is None:
        return percent(None)
    is_near_an_end = 0 < min(rate.value, 1 - rate.value) < 0.1
    return percent(rate.value, int(is_near_an_end and rate.high - rate.low < 0.1))


@register.inclusion_tag("metrics_app/figures/filter_bar.html", takes_context=True)
def filter_bar(context: template.Context, *hidden: str) -> dict[str, Any]:
    request = context["request"]
    return bar.filter_bar(request.project, request.GET, hidden) | {"path": request.path}


@register.simple_tag(takes_context=True)
def chosen_period(context: template.Context) -> str:
    return describe_period(context["request"].GET)


@register.inclusion_tag("metrics_app/figures/rate.html", takes_context=True)
def rate(
    context: template.Context, value: Rate, *queries: str, unit: str = "run", **options: Any
) -> dict[str, Any]:
    """Any rate with its interval and n. Options: `missing`, `upper_bound`, `estimate`, `trend`."""
    return {"rate": value, "url": link(context, "runs", *queries), "unit": unit, **options}


@register.inclusion_tag("metrics_app/figures/rate.html", takes_context=True)
def metric(context: template.Context, group: Group, key: str, **options: Any) -> dict[str, Any]:
    cell = cell_of(METRICS[key], group)
    options |= {"missing": cell.missing, "upper_bound": cell.is_upper_bound}
    options["estimate"] = cell.is_estimate
    return rate(context, cell.rate, cell.query, unit=cell.metric.unit, **options)


@register.inclusion_tag("metrics_app/figures/chart.html")
def chart(shown: Chart) -> dict[str, Any]:
    return {"chart": shown}


@register.filter
def of(by_key: dict[str, Any], key: str) -> Any:
    return by_key.get(key)
