"""A small, seeded version of `benchmarks.monitors`."""

from statistics import median

from benchmarks.monitors import (
    Agent,
    false_alerts,
    false_silences,
    office_hours,
    runs_until_caught,
    shifting_mix,
    varied_agents,
)
from issues_app.monitors.watcher import ACCEPTED_AFTER_DAYS, Observation, Watcher
from metrics_app.statistics.sequential import BUDGET_DAYS, Budget


def test_a_shifting_mix_raises_no_alert():
    assert false_alerts(0, varied_agents(), shifting_mix, days=20) == 0


def test_office_hours_are_no_silence():
    assert false_silences(0, office_hours, runs_a_day=1000) == 0


def test_a_fall_from_99_to_85_percent_is_caught_within_100_runs():
    assert median(runs_until_caught(seed, Agent(tool_success=0.85)) for seed in range(3)) <= 100


def test_no_amount_of_traffic_spends_more_than_the_budget():
    budget, runs = Budget(), 200_000
    spent = sum(budget.spend(run * BUDGET_DAYS * 86_400 / runs) for run in range(runs))
    assert 0.7 < spent <= 0.8


def test_a_lasting_change_becomes_the_baseline():
    watcher, ended = Watcher(), []
    for hour in range(200 + 2 * ACCEPTED_AFTER_DAYS * 24):
        ended += watcher.observe(Observation(hour * 3600, "a", None, {"success": (hour >= 200, 1)}))
    assert ([incident.recovered for incident in ended], watcher.firing) == ([False], {})
