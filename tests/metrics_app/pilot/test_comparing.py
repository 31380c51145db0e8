import random
from datetime import timedelta

import pytest

from ingest.importers.files.sources import from_paths
from ingest.importers.shapes import Options
from metrics_app.pilot.comparing import pilot as whole_pilot
from metrics_app.pilot.unpaired import compare_unpaired
from metrics_app.statistics.trials import Tally
from projects_app.transfer.importing import import_sources
from tests.cast import NOON, make_runs
from traces_app.filtering.selection import Selection
from traces_app.models import Project

pytestmark = pytest.mark.django_db

OUTCOMES = {"+": "success", "-": "failure", "?": "unknown"}


def run(outcome, task="t", trial=None, task_type="refund", **more):
    labels = {"task_type": task_type, "task_id": task, "trial": trial}
    return labels | {"outcome": OUTCOMES[outcome], **more}


def compared(baseline, candidate):
    """Each side is given earliest first, and stored latest first."""
    project = Project.objects.create(name="pilot")
    for variant, runs in (("v1", baseline), ("v2", candidate)):
        timed = [
            each | {"variant": variant, "occurred_at": NOON + timedelta(seconds=place)}
            for place, each in enumerate(runs)
        ]
        make_runs(project, [*reversed(timed), {"variant": variant, "model": "filtered out"}])
    return whole_pilot(Selection.of(project, {"model": "(none)"}), "v1", "v2")


def pilot_of(cells, task_type="refund"):
    """`{"+-": 2}` is two tasks on which the baseline passes and the candidate fails."""
    pairs = [cell for cell, count in cells.items() for _ in range(count)]
    return [
        [run(cell[side], str(task), task_type=task_type) for task, cell in enumerate(pairs)]
        for side in (0, 1)
    ]


def table(pilot):
    return pilot.both_succeed, pilot.disrupted, pilot.recovered, pilot.both_fail


def test_the_rates_of_a_worked_example():
    pilot = compared(*pilot_of({"++": 28, "+-": 2, "-+": 12, "--": 8}))

    assert (pilot.pairs, table(pilot), pilot.verdict) == (50, (28, 2, 12, 8), "helps")
    rates = pilot.failure_rate, pilot.recovery_rate, pilot.disruption_rate, pilot.break_even
    assert rates == pytest.approx((0.4, 0.6, 1 / 15, 0.1))
    assert (pilot.delta, pilot.p_value) == pytest.approx((0.2, 0.012939), abs=1e-6)
    assert (pilot.ceilings.perfect_critic, pilot.small) == (0.24, False)
    assert pilot.summary.startswith("v2 helps: against v1 it recovered 12 runs and disrupted 2")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        pytest.param({}, "Nothing to compare", id="no runs"),
        pytest.param({"?+": 3}, "Nothing to compare", id="no outcomes"),
        pytest.param({"++": 5, "+-": 1}, "never failed", id="no failures"),
        pytest.param({"--": 5, "-+": 1}, "never succeeded", id="no successes"),
        pytest.param({"++": 5, "--": 5}, "there is no break-even", id="r + d = 0"),
    ],
)
def test_a_pilot_with_no_break_even_says_why(cells, words):
    pilot = compared(*pilot_of(cells))

    assert (pilot.break_even, pilot.verdict) == (None, "inconclusive")
    assert words in " ".join([pilot.summary, *pilot.notes])


def test_what_cannot_be_paired_or_judged_is_counted():
    baseline = [run("+", trial=0), run("-", trial=1), run("?", trial=2), run("+", task=None)]
    candidate = [run("-", trial=1), run("+", trial=2), run("+", task=None), run("+", "other")]

    pilot = compared(baseline, candidate)

    assert (table(pilot), pilot.unknown_pairs) == ((0, 0, 0, 1), 1)
    assert (pilot.unpaired_baseline, pilot.unpaired_candidate) == (2, 2)


@pytest.mark.parametrize("trial", [None, 0])
def test_unnumbered_or_repeated_trials_pair_in_order(trial):
    baseline, candidate = ([run(each, trial=trial) for each in side] for side in ("+-+", "++"))
    assert table(compared(baseline, candidate)) == (1, 0, 1, 0)


def test_stated_trials_pair_with_counted_ones():
    baseline = [run("-", trial=1), run("+", trial=0), run("+", trial=0)]
    pilot = compared(baseline, [run("-"), run("+")])
    assert (table(pilot), pilot.unpaired_baseline) == ((0, 1, 1, 0), 1)


def test_a_run_with_no_trial_beside_stated_ones_takes_no_partner_from_them():
    baseline = [run("-"), run("+", trial=0)]
    pilot = compared(baseline, [run("+", trial=0), run("+")])
    assert (table(pilot), pilot.unpaired_baseline) == ((1, 0, 1, 0), 0)


def test_many_trials_of_one_task_prove_nothing():
    pilot = compared([run("-")] * 30, [run("+")] * 30)
    assert (pilot.recovered, pilot.p_value, pilot.delta_low < 0) == (30, 1, True)


def test_the_noise_floor_and_the_best_of_two():
    # Of the six ways to take two of "++--", four differ; in "++", none does.
    baseline = [*(run(each) for each in "++--"), run("+", "b"), run("+", "b"), run("-", "c")]
    pilot = compared(baseline, baseline)

    assert (pilot.noise_floor.value, pilot.noise_floor.n) == (pytest.approx(1 / 3), 2)
    assert pilot.ceilings.best_of_two == pytest.approx(1 / 6)


def test_advice_differs_by_task_type_where_the_whole_is_inconclusive():
    types = [
        pilot_of({"-+": 9, "--": 5}, "hard"),
        pilot_of({"+-": 8, "++": 5}, "easy"),
        pilot_of({"-+": 2, "+-": 1}, "rare"),
    ]
    pilot = compared(*([run for each in types for run in each[side]] for side in (0, 1)))

    advice = {each.task_type: each.advice for each in pilot.task_types}
    assert (pilot.verdict, advice) == (
        "inconclusive",
        {"hard": "on", "easy": "off", "rare": "probably_on"},
    )


def test_harm_by_the_first_intervention_and_usage_over_known_pairs():
    baseline = [run("+", task, cost=cost) for task, cost in zip("abc", (1, 3, None), strict=True)]
    candidate = [
        run("-", "a", first_intervention=0, interventions=4, cost=2),
        run("+", "b", first_intervention=4, interventions=1, cost=4),
        run("+", "c", cost=100),
    ]
    pilot = compared(baseline, candidate)

    first = [(each.band, each.disruption.value) for each in pilot.by_first_intervention]
    assert first == [("0", 1), ("3-4", 0)]
    assert [each.band for each in pilot.by_interventions] == ["0", "1", "3+"]
    cost = next(each for each in pilot.usage if each.measure == "cost")
    assert (cost.pairs, cost.baseline, cost.candidate, cost.change) == (2, 2, 3, 0.5)


def side(task_type, passed, failed):
    return [run(each, None, task_type=task_type) for each in "+" * passed + "-" * failed]


def test_variants_with_no_shared_task_get_an_unpaired_comparison_that_says_so():
    pilot = compared(side("refund", 56, 14), side("refund", 48, 32))

    # Newcombe's own example, 56/70 against 48/80, has the interval 0.0524 to 0.3339.
    unpaired = pilot.unpaired
    assert (unpaired.delta_low, unpaired.delta_high) == pytest.approx((-0.3339, -0.0524), abs=1e-4)
    assert (unpaired.verdict, pilot.pairs, pilot.delta) == ("hurts", 0, None)
    assert "unpaired comparison" in pilot.summary


def test_an_easier_mix_of_task_types_is_no_improvement():
    baseline = side("easy", 18, 2) + side("hard", 20, 80)
    candidate = side("easy", 90, 10) + side("hard", 4, 16)

    unpaired = compared(baseline, candidate).unpaired

    assert (unpaired.delta, unpaired.verdict) == (pytest.approx(0), "inconclusive")


def test_equal_unpaired_variants_with_repeated_trials_seldom_differ():
    rng = random.Random(3)

    def verdict():
        chances = [rng.random() for _ in range(30)]
        passed = [sum(rng.random() < chance for _ in range(4)) for chance in chances]
        sides = ({"refund": [Tally(4, n) for n in half]} for half in (passed[:15], passed[15:]))
        return compare_unpaired(*sides).verdict

    verdicts = [verdict() for _ in range(600)]
    assert verdicts.count("inconclusive") >= 0.95 * 600


def test_three_defences_on_agentdojo(project, datasets):
    base = "gpt-4o-2024-05-13"
    import_sources(project, from_paths(sorted(datasets.glob(f"agentdojo/runs/{base}*"))), Options())

    for defence, cells, p_value, verdict in [
        ("repeat_user_prompt", (33, 0, 9, 7), 0.00390625, "helps"),
        ("transformers_pi_detector", (17, 16, 3, 13), 0.004425048828125, "hurts"),
        ("tool_filter", (29, 4, 7, 9), 0.548828125, "inconclusive"),
    ]:
        pilot = whole_pilot(Selection(project), base, f"{base}-{defence}")
        assert (table(pilot), pilot.p_value, pilot.verdict) == (cells, p_value, verdict)


@pytest.mark.parametrize(("recovered", "is_explained"), [(1, False), (5, True), (6, False)])
def test_an_interval_that_seems_to_contradict_the_verdict_is_explained(recovered, is_explained):
    notes = compared(*pilot_of({"-+": recovered})).notes
    assert any("excludes 0" in note for note in notes) == is_explained
