"""`{% load figures %}`: the filter bar, rates, charts, and links to the runs behind them."""

from typing import Any

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from metrics_app.charts.shapes import Chart
from metrics_app.dashboard import filter_bar as bar
from metrics_app.dashboard import rates
from metrics_app.dashboard.cells import cell_of, joined
from metrics_app.dashboard.filter_words import describe_period
from metrics_app.dashboard.weekly_sample import weekly_sample_size
from metrics_app.figures.definitions import METRICS, TERMS
from metrics_app.figures.groups import Group
from metrics_app.statistics.rates import Rate, ratio
from traces_app.filtering.selection import Selection, page_url
from traces_app.templatetags.ui import term

register = template.Library()
register.filter("over", ratio)
register.filter(rates.precise)
register.filter(rates.interval)
register.filter(rates.css_percent)
register.filter(rates.trend_in_words)

_ROW_OF_CHART = '<tr><th scope="row">{}</th><td><a href="{}">{}</a></td></tr>'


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
def as_typed(share: float) -> str:
    """A share as the number that someone would type before a percent sign."""
    return f"{share * 100:g}"


@register.inclusion_tag("metrics_app/figures/filter_bar.html", takes_context=True)
def filter_bar(context: template.Context, *hidden: str) -> dict[str, Any]:
    request = context["request"]
    return bar.filter_bar(request.project, request.GET, hidden) | {"path": request.path}


@register.simple_tag(takes_context=True)
def chosen_period(context: template.Context) -> str:
    return describe_period(context["request"].GET)


@register.simple_tag(takes_context=True)
def rate(context: template.Context, value: Rate, *queries: str, **options: Any) -> SafeString:
    """Any rate with its interval and n. The options are those of `rate_html`."""
    return rates.rate_html(value, link(context, "runs", *queries), **options)


@register.simple_tag(takes_context=True)
def metric(context: template.Context, group: Group, key: str, **options: Any) -> SafeString:
    cell = cell_of(METRICS[key], group)
    options |= {"missing": cell.missing, "upper_bound": cell.is_upper_bound}
    options["estimate"] = cell.is_estimate
    return rate(context, cell.rate, cell.query, unit=cell.metric.unit, **options)


@register.inclusion_tag("metrics_app/figures/chart.html")
def chart(shown: Chart) -> dict[str, Any]:
    """Its table has a row for every point of every line, which a template would be slow to loop."""
    rows = (
        (f"{each.name}, {point.label}" if len(shown.series) > 1 else point.label, point)
        for each in shown.series
        for point in each.points
        if point.value is not None
    )
    cells = ((label, point.url, point.text) for label, point in rows)
    return {"chart": shown, "rows": format_html_join("\n", _ROW_OF_CHART, cells)}


@register.filter
def of(by_key: dict[str, Any], key: str) -> Any:
    return by_key.get(key)
