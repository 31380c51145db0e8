"""The charts of the Compare page."""

from collections.abc import Callable, Sequence

from metrics_app.charts import plots
from metrics_app.charts.shapes import Chart, Point, Series, rate_point
from metrics_app.pilot.comparing import Comparison
from metrics_app.pilot.context import Harm
from metrics_app.pilot.critic import Critic
from metrics_app.pilot.effects import TaskTypeEffect
from traces_app.text import counted, shorten
from traces_app.web.formatting import percent, points

_COLOURS = {"on": "ok", "off": "error"}
_LABELLED_TYPES = 12


def break_even(
    comparison: Comparison, task_types: Sequence[TaskTypeEffect], url_of: Callable[[str], str]
) -> Chart:
    """Each task type's change against its failure rate, over the line p·r − (1−p)·d."""
    dots = Series("Task types", [_task_type_point(each, url_of) for each in task_types])
    curves = [plots.curve("No change", [(0, 0), (1, 0)], "border-strong", "solid")]
    recovery, disruption = comparison.recovery_rate, comparison.disruption_rate
    if recovery is not None and disruption is not None:
        line = [(0.0, -disruption), (1.0, recovery)]
        curves.append(plots.curve("Expected from the overall rates", line, "accent", "dash"))
    chart = plots.rate_dots(
        "Change in success by the baseline's failure rate",
        dots,
        x_title="How often the baseline fails",
        curves=curves,
        height=320,
    )
    data, layout = chart.figure["data"], chart.figure["layout"]
    data[0]["showlegend"] = data[-1]["showlegend"] = False
    data[-1]["error_y"]["color"] = "unknown"
    if len(task_types) <= _LABELLED_TYPES:
        data[-1] |= {
            "mode": "markers+text",
            "text": [plots.plain(shorten(each.task_type, 24)) for each in task_types],
            "textposition": _label_places(task_types),
            "textfont": {"color": "text"},
        }
    layout["xaxis"] |= {"tickformat": ".0%", "range": [-0.03, 1.03], "dtick": 0.2}
    layout["yaxis"] = {"title": {"text": "Change in success"}, **_ticks_in_points(task_types)}
    if comparison.break_even is not None:
        layout |= _break_even_mark(comparison.break_even)
    return chart


def harm(rows: Sequence[Harm], url_of: Callable[[str], str]) -> Chart:
    dots = [rate_point(row.band, row.disruption, url_of(row.band), "pair") for row in rows]
    return plots.rate_dots(
        "Successes disrupted, by the first intervention",
        Series("Disrupted", dots, "error"),
        x_title="Agent steps before the first intervention",
        height=220,
    )


def calibration(critic: Critic, url_of: Callable[[str], str]) -> Chart:
    dots = [
        rate_point(
            f"Predicted {percent(each.foreseen)}", each.failure, url_of(each.query), x=each.foreseen
        )
        for each in critic.calibration
    ]
    chart = plots.rate_dots(
        "Actual against predicted failure rate",
        Series("Actual", dots),
        x_title="Failure rate that the score predicts",
        curves=[plots.curve("A perfect prediction", [(0, 0), (1, 1)], "unknown", "dash")],
    )
    chart.figure["layout"]["xaxis"] |= {"tickformat": ".0%", "range": [-0.03, 1.03]}
    return chart


def _task_type_point(effect: TaskTypeEffect, url_of: Callable[[str], str]) -> Point:
    return Point(
        label=effect.task_type,
        value=effect.delta,
        text=f"{points(effect.delta)} over {counted(effect.pairs, 'pair')}; "
        f"the baseline fails {percent(effect.failure_rate)}",
        url=url_of(effect.task_type),
        low=effect.delta_low,
        high=effect.delta_high,
        x=effect.failure_rate,
        colour=_COLOURS.get(effect.advice, "unknown"),
    )


def _ticks_in_points(task_types: Sequence[TaskTypeEffect]) -> dict[str, object]:
    """A difference of two rates is in points, which Plotly's own formats cannot write."""
    ends = [abs(end or 0) for each in task_types for end in (each.delta_low, each.delta_high)]
    step = 20 if max(ends, default=0) > 0.3 else 10
    values = [tick / 100 for tick in range(-100, 101, step)]
    return {"tickvals": values, "ticktext": list(map(points, values))}


def _label_places(task_types: Sequence[TaskTypeEffect]) -> list[str]:
    """Alternates above and below, so that neighbouring names do not overlap."""
    rates = [each.failure_rate or 0 for each in task_types]
    order = sorted(range(len(rates)), key=rates.__getitem__)
    return [
        f"{'bottom' if order.index(place) % 2 else 'top'} {'left' if rate > 0.8 else 'right'}"
        for place, rate in enumerate(rates)
    ]


def _break_even_mark(failure_rate: float) -> dict[str, object]:
    vertical = {"x0": failure_rate, "x1": failure_rate, "yref": "paper", "y0": 0, "y1": 1}
    line = {"color": "accent", "width": 1, "dash": "dot"}
    caption = {
        "x": failure_rate,
        "yref": "paper",
        "y": 0,
        "xanchor": "left" if failure_rate < 0.7 else "right",
        "yanchor": "bottom",
        "showarrow": False,
        "text": f"break-even, {percent(failure_rate)}",
    }
    return {"shapes": [{"type": "line", "line": line, **vertical}], "annotations": [caption]}
