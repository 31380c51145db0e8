"""Checks for CI, on the API's metrics and pilot objects. Too little data never passes."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from metrics_app.pilot.measures import MEASURES, change_row
from traces_app.filtering.names import NO_VALUE
from traces_app.web.formatting import percent, points

Json = Mapping[str, Any]
Result = Literal["passed", "failed", "too_little_data"]

RATES = (
    *("success", "action_selection", "argument_accuracy", "tool_success", "silent_failures"),
    *("step_efficiency", "loop_rate", "stop_correctness", "recovery"),
)
_PASS_K = re.compile(r"pass[\^_]([1-9][0-9]?)")


class BadThresholdError(ValueError):
    pass


@dataclass(frozen=True)
class Threshold:
    metric: str
    bound: float
    is_least: bool

    @classmethod
    def read(cls, text: str, *, is_least: bool) -> "Threshold":
        metric, _, bound = text.partition("=")
        metric = metric.strip().replace("-", "_")
        if metric not in RATES and not _PASS_K.fullmatch(metric):
            raise BadThresholdError(
                f"{metric!r} is no metric. These are: {', '.join(RATES)}, pass^2, pass^3, …"
            )
        return cls(metric, read_share(bound, f"{metric}=0.9"), is_least)

    def is_met_by(self, value: float) -> bool:
        # 8 of 10 meets 80%, whichever way the division rounded.
        above = round(value - self.bound, 12)
        return above >= 0 if self.is_least else above <= 0

    def __str__(self) -> str:
        return f"{self.metric} {'≥' if self.is_least else '≤'} {self.bound * 100:g}%"


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    detail: str
    value: float | None = None


def read_share(text: str, example: str) -> float:
    text = text.strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise BadThresholdError(f"{text!r} is no share from 0 to 1. Write {example}, or use %.")
    return share


def check_threshold(
    threshold: Threshold, group: Json, *, least_n: int, confident: bool, name_group: bool = False
) -> Check:
    """With `confident`, the whole 95% interval has to be on the right side."""
    name = f"{threshold} on {group['key'] or NO_VALUE}" if name_group else str(threshold)
    rate = _rate_of(threshold.metric, group)
    if rate["value"] is None:
        return Check(name, "too_little_data", f"nothing to judge in {group['runs']:,} runs")
    detail = f"{percent(rate['value'], 1)}, n = {rate['n']:,}"
    if rate["low"] is not None:
        detail += f", 95% interval {percent(rate['low'], 1)} to {percent(rate['high'], 1)}"
    if threshold.metric == "success" and group["unknown_outcomes"]:
        detail += f", leaving out {group['unknown_outcomes']:,} with no outcome"
    if rate["n"] < least_n:
        return Check(name, "too_little_data", f"{detail}; {least_n} are needed", rate["value"])
    if not threshold.is_met_by(rate["value"]):
        return Check(name, "failed", detail, rate["value"])
    if confident and not threshold.is_met_by(rate["low" if threshold.is_least else "high"]):
        return Check(name, "too_little_data", f"{detail}; not surely met", rate["value"])
    return Check(name, "passed", detail, rate["value"])


def check_no_harm(pilot: Json, *, least_n: int, margin: float | None) -> Iterator[Check]:
    """With a `margin`, a loss that large must also be ruled out, and not merely unproven."""
    name = f"{pilot['candidate']} does no harm against {pilot['baseline']}"
    detail, delta = pilot["summary"], pilot["delta"]
    if "hurts" in (pilot["verdict"], (pilot["unpaired"] or {}).get("verdict")):
        yield Check(name, "failed", detail, delta)
    elif pilot["pairs"] < least_n:
        needed = f"It has {pilot['pairs']:,} pairs, and {least_n} are needed."
        yield Check(name, "too_little_data", f"{detail} {needed}", delta)
    elif margin is not None and pilot["delta_low"] < -margin:
        open_loss = f"A change of {points(-margin, 1)} is not ruled out."
        yield Check(name, "too_little_data", f"{detail} {open_loss}", delta)
    else:
        yield Check(name, "passed", detail, delta)

    # A gain on hard tasks can hide a loss on easy ones.
    for each in pilot["task_types"] if len(pilot["task_types"]) > 1 else ():
        if each["advice"] == "off":
            did = f"disrupted {each['disrupted']:,} and recovered {each['recovered']:,}"
            detail = f"{points(each['delta'])}: it {did} of {each['pairs']:,} pairs"
            yield Check(f"{name} on {each['task_type']}", "failed", detail, each["delta"])


def read_measure(text: str) -> str:
    metric = text.strip().replace("-", "_")
    if metric not in MEASURES:
        raise BadThresholdError(f"{text!r} is not compared. These are: {', '.join(MEASURES)}.")
    return metric


def check_no_worse(pilot: Json, *, least_n: int, ignored: Collection[str]) -> Iterator[Check]:
    """One check for each metric that got worse, or else one for the whole comparison."""
    candidate, baseline = pilot["candidate"], pilot["baseline"]
    name = f"{candidate} is no worse than {baseline}"
    if "changes" not in pilot:
        yield Check(name, "too_little_data", "the server is too old for --no-worse")
        return
    changes = [each for each in pilot["changes"] if each["metric"] not in ignored]
    worse = [each for each in changes if each["result"] == "worse"]
    for each in worse:
        _, before, after, change, *_ = change_row(each)
        detail = f"from {before} to {after}, or {change} for the same mix of tasks"
        yield Check(f"{name} in {each['metric']}", "failed", detail, each["change"])
    if worse:
        return
    if (tasks := max((each["tasks"] for each in changes), default=0)) < least_n:
        needed = f"It compares {tasks:,} tasks a side, and {least_n} are needed."
        yield Check(name, "too_little_data", f"{pilot['headline']} {needed}")
    else:
        compared = ", ".join(each["metric"] for each in changes if each["tasks"])
        yield Check(name, "passed", f"{pilot['headline']} Checked: {compared}.")


def _rate_of(metric: str, group: Json) -> Json:
    if k := _PASS_K.fullmatch(metric):
        return group["pass_k_rates"].get(k[1], {"value": None})
    return group[metric]
