import pytest

from metrics_app.charts.shapes import rate_point
from metrics_app.dashboard.rates import interval, precise, rate_html
from metrics_app.statistics.rates import proportion


@pytest.mark.parametrize(
    ("hits", "n", "value", "ends"),
    [
        (6, 10, "60%", "31–83%"),
        (84_000, 100_000, "84.0%", "83.8–84.2%"),
        (0, 100_000, "0%", "0.00–0.00%"),
        (1000, 1000, "100%", "99.6–100.0%"),
    ],
)
def test_many_runs_get_the_decimals_that_their_interval_needs(hits, n, value, ends):
    rate = proportion(hits, n)
    assert (precise(rate), interval(rate)) == (value, ends)


def test_a_chart_gives_those_decimals_too():
    point = rate_point("Monday", proportion(84_000, 100_000), "/runs")
    assert point.text == "84.0% of 100,000 runs (83.8% to 84.2%)"


def test_a_rate_escapes_all_that_it_is_given():
    markup = '"><script>'
    assert "<script" not in rate_html(proportion(1, 2), markup, markup)
    assert "<script" not in rate_html(proportion(0, 0), markup, missing=markup)
