"""The parts of the report, by the names that the API and `misstep report` give them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isnan
from typing import Any

import msgspec
from rest_framework import serializers

from metrics_app.figures.actions import actions
from metrics_app.figures.compounding import DEFAULT_Q, DEFAULT_TARGET, compounding
from metrics_app.figures.consistency import consistency
from metrics_app.figures.fix_first import fix_first
from metrics_app.figures.handoffs import handoffs
from metrics_app.figures.metrics import SPLITS, measure
from metrics_app.figures.records import records
from metrics_app.figures.recovery import recovery
from metrics_app.figures.tools import tools
from traces_app.filtering.selection import Selection
from traces_app.web.validation import valid


class _Share(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1, **options)

    def to_internal_value(self, data: Any) -> float:
        share = super().to_internal_value(data)
        if isnan(share):
            self.fail("invalid")
        return share


class _Split(serializers.Serializer):
    by = serializers.ChoiceField(SPLITS, default="task_type")
    page = serializers.IntegerField(min_value=1, default=1)
    page_size = serializers.IntegerField(
        min_value=1, required=False, help_text="How many groups. Without it, all of them."
    )


class _WhatIf(serializers.Serializer):
    per_step = _Share(default=DEFAULT_Q, source="q", help_text="A per-step reliability to try.")
    target = _Share(default=DEFAULT_TARGET, help_text="A success rate to reach.")


@dataclass(frozen=True, slots=True)
class Section:
    compute: Callable[..., Any]
    summary: str
    options: type[serializers.Serializer] = serializers.Serializer

    def answer(self, selection: Selection, parameters: Mapping[str, Any]) -> Any:
        """The section as JSON's types. Raises `ValidationError` for a bad option."""
        options = valid(self.options(data=parameters))
        return msgspec.to_builtins(self.compute(selection, **options))


SECTIONS = {
    "metrics": Section(measure, "Success and the five metrics, overall and by group.", _Split),
    "fix-first": Section(fix_first, "The three largest losses that are beyond chance."),
    "actions": Section(actions, "Missed actions, confused tools, and choice by tools on offer."),
    "tools": Section(tools, "Each tool's calls, failures, errors, recovery and latency."),
    "recovery": Section(recovery, "What the agent did after failed calls, and what came of it."),
    "compounding": Section(compounding, "Per-step reliability, with a what-if.", _WhatIf),
    "consistency": Section(consistency, "The pass^k curve and the flaky tasks."),
    "handoffs": Section(handoffs, "Metrics by agent, and success by handoff pair."),
    "records": Section(records, "How well each finding and the risk predict failure."),
}
