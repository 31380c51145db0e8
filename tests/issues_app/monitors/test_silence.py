from datetime import timedelta

import pytest
from django.utils import timezone

from metrics_app.statistics.silence import Arrivals
from tests.issues_app.monitors.helpers import Traffic
from traces_app.models import Project, Trace

HOUR = 3600
DAY = 24 * HOUR


def office_hours(at):
    return at // DAY % 7 < 5 and 9 <= at % DAY // HOUR < 17


@pytest.mark.parametrize(
    ("is_busy", "days", "quiet_hours", "expected"),
    [
        pytest.param(lambda at: True, 2, 0.2, False, id="a short pause"),
        pytest.param(lambda at: True, 2, 0.5, True, id="a sender that never paused"),
        pytest.param(lambda at: True, 0.5, 100, False, id="too new to tell"),
        pytest.param(office_hours, 12, 48 + 9, False, id="a weekend"),
        pytest.param(office_hours, 12, 48 + 11, True, id="two hours into Monday"),
        pytest.param(lambda at: at % (3 * DAY) == 0, 30, 500, False, id="an occasional import"),
    ],
)
def test_silence(is_busy, days, quiet_hours, expected):
    arrivals = Arrivals()
    for at in filter(is_busy, range(0, int(days * DAY), 300)):
        arrivals.add(at)
    assert arrivals.is_silent(days * DAY + quiet_hours * HOUR) == expected


@pytest.mark.parametrize(("project_age", "messages"), [(3, ["alert", "all_clear"]), (0, [])])
def test_a_steady_sender_stops_and_returns_but_a_restored_export_is_no_sender(
    project, project_age, messages
):
    traffic, now = Traffic(project), timezone.now()
    Project.objects.update(created_at=now - timedelta(days=project_age))
    Trace.objects.bulk_create(
        Trace(project=project, trace_id=str(ago), first_received_at=now - timedelta(minutes=ago))
        for ago in range(30 * 60, 60, -5)
    )
    traffic.watch()
    traffic.watch()
    assert traffic.messages == messages[:1]
    traffic.send(1)
    assert traffic.messages == messages
