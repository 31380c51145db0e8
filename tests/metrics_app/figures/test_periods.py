from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import Count
from django.utils import timezone

from metrics_app.figures.extents import time_span
from metrics_app.figures.periods import period_index, periods_between
from tests.cast import make_run
from traces_app.filtering.selection import Selection

CLOCKS_GO_BACK = datetime(2026, 11, 1, 5, 45, tzinfo=UTC)  # that night, in North America


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "America/Havana", "Asia/Kathmandu"])
@pytest.mark.parametrize(
    ("hours_apart", "unit"),
    [(0.6, "hour"), (7, "day"), (200, "week"), (900, "month"), (4000, "year")],
)
def test_each_period_links_to_the_runs_that_it_counts(project, zone, hours_apart, unit):
    for n in range(-2, 8):
        make_run(project, occurred_at=CLOCKS_GO_BACK + timedelta(hours=n * hours_apart))
    start = CLOCKS_GO_BACK - timedelta(hours=1.5 * hours_apart)

    with timezone.override(zone):
        selection = Selection.of(project, {"since": start.isoformat()})
        periods = periods_between(*time_span(selection))
        places = selection.runs.order_by().values_list(period_index(periods))
        counted = dict(places.annotate(n=Count("*")))
        listed = [period.of(selection).runs.count() for period in periods]

    assert periods[0].unit == unit
    assert listed == [counted.get(place, 0) for place in range(len(periods))]
    assert sum(listed) == 9


def test_an_evening_in_the_west_is_labelled_with_its_own_day(project):
    for day in (3, 5):
        make_run(project, occurred_at=datetime(2026, 3, day, 2, tzinfo=UTC))
    with timezone.override("America/Los_Angeles"):
        periods = periods_between(*time_span(Selection(project)))
        assert [each.label for each in periods] == ["2 Mar", "3 Mar", "4 Mar"]
