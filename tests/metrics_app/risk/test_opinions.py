"""A judge's opinions in the risk, the estimates and the track record."""

import re

import pytest

from benchmarks.opinions import simulate
from metrics_app.judge.settings import change_settings
from metrics_app.risk.opinions import GradedOpinion, earned_weights
from metrics_app.risk.scoring import FOLDS
from tests.cast import make_runs
from tests.metrics_app.risk.refunds import refund, settle
from tests.people import key_holder, member
from tests.scripted_judge import opinion, run_jobs
from traces_app.models import Opinion

API = "/api/v1/projects/support"
GOOD, LENIENT = "right 95% of the time", "passes a third of the failures"


@pytest.mark.parametrize(
    ("judge_is", "reads", "max_width"),
    [
        (GOOD, "all runs", 0.6),
        (LENIENT, "all runs", 0.8),
        ("guesses", "all runs", 1.02),
        (GOOD, "the riskiest", 1),
        (GOOD, "only the graded runs", 1.02),
        (GOOD, "a random half, then the graded failures", 1.02),
    ],
)
def test_the_estimate_covers_the_truth_whatever_the_judge(judge_is, reads, max_width):
    result = simulate(judge_is, reads, rounds=100)

    assert result.coverage >= 0.89
    assert abs(result.bias) < 0.015
    assert result.width <= max_width * result.width_without_judge


def test_no_weight_has_seen_the_grades_of_its_own_fold():
    graded = [
        GradedOpinion(n % FOLDS, "failure" if n % 3 else "success", n % 3 > 0) for n in range(60)
    ]
    regraded = [
        each._replace(failed=not each.failed) if each.fold == 0 else each for each in graded
    ]

    before, after = (earned_weights(each)["failure"] for each in (graded, regraded))

    assert before[0] == after[0] > 1
    assert before[1] > after[1]
    assert earned_weights(graded[:19]) == {}


def test_a_lenient_judge_is_corrected_for_and_its_record_shows_the_bias(
    project, judge, monkeypatch
):
    """Orders below 54 fail. Nothing but the judge can tell, and it passes every third failure."""

    def lenient(prompt):
        number = int(re.findall(r"Refund order (\d+)", prompt)[-1])
        return opinion("failure" if number < 54 and number % 3 else "success")

    monkeypatch.setattr(
        "review_app.reviews.sampling.spread_sample", lambda pairs, *_: every_other(pairs)
    )
    runs = settle(project, *(refund(number) for number in range(100)))
    number_of = {run.trace_id: number for number, run in enumerate(runs)}
    api = key_holder(project)

    def get(path):
        run_jobs(project)
        return api.get(f"{API}/{path}").json()

    def every_other(pairs):
        return sorted(pk for _, pk in pairs)[::2]

    for drawn in api.post(f"{API}/samples", {"size": 50}, "application/json").json()["results"]:
        grade = {"outcome": "failure" if number_of[drawn["trace_id"]] < 54 else "success"}
        api.put(f"{API}/runs/{drawn['trace_id']}/outcome", grade, "application/json")
    alone = get("metrics")["overall"]["success_estimate"]
    judge.reply(lenient)
    change_settings(project, enabled=True, runs="random", percent=100)

    estimate = get("metrics")["overall"]["success_estimate"]
    assert estimate["low"] < 0.46 < estimate["high"] < 0.64  # the truth, and the judge's own rate
    assert estimate["high"] - estimate["low"] < 0.95 * (alone["high"] - alone["low"])
    record = get("metrics/records")["judge"]
    passed = record["judge"]["passed_failures"]
    assert (passed["rate"]["hits"], passed["rate"]["n"], record["judge"]["bias"]) == (
        9,
        27,
        "too_lenient",
    )
    assert (record["conclusion"], record["counts_in_risk"]) == ("better_than_rules", True)
    assert len(get(f"runs?{passed['query']}")["results"]) == 9
    assert len(get(f"runs?{record['rules']['disagreed']['query']}")["results"]) == 27
    assert "too lenient" in member(project, "viewer").get("/p/support/causes/records").text
    blamed, passed_run = (get(f"runs/{runs[number].trace_id}") for number in (1, 99))
    assert (blamed["outcome"], blamed["opinion"]["outcome"]) == ("unknown", "failure")
    assert blamed["risk_reasons"] == ["The judge thinks that it failed."]
    assert blamed["risk"] > 0.5 > passed_run["risk"]

    # Had the judge read only the graded runs, its opinions would have to stay out of the estimate.
    ungraded = project.runs.filter(sampled=False)
    ungraded.update(risk=0.2, risk_before_opinion=None)
    assert api.get(f"{API}/metrics").json()["overall"]["success_estimate"] == pytest.approx(alone)


def test_the_record_leaves_out_examples_outdated_opinions_and_other_models(project):
    graded = {"outcome": "failure", "outcome_basis": "api", "step_count": 3}
    other_model, example, outdated, tested = make_runs(project, [graded] * 4)
    said = {"outcome": "success", "step_count": 3, "model": "new", "prompt_version": 1}
    for run, differs in [
        (other_model, {"model": "old"}),
        (example, {}),
        (outdated, {"step_count": 2}),
        (tested, {"examples": [example.trace_id]}),
    ]:
        Opinion.objects.create(trace_id=run.pk, **said | differs)

    record = key_holder(project).get(f"{API}/metrics/records").json()["judge"]

    assert (record["model"], record["opinions"], record["graded"]["count"]) == ("new", 3, 1)
    assert (record["conclusion"], record["counts_in_risk"]) == ("too_few_grades", False)
    assert "So far there is" in member(project, "viewer").get("/p/support/causes/records").text
