"""Builds the pilot: the full comparison of two variants or two periods."""

from collections import Counter
from dataclasses import asdict, dataclass
from itertools import chain

from metrics_app.figures.groups import Group, overall
from metrics_app.pilot import change_sentences, context, sentences
from metrics_app.pilot.changes import Change, find_changes
from metrics_app.pilot.critic import Critic, judge_critic
from metrics_app.pilot.effects import (
    Effect,
    TaskTypeEffect,
    count_cells,
    effect_of,
    effects_by_task_type,
)
from metrics_app.pilot.new_errors import NewError, find_new_errors
from metrics_app.pilot.pairing import Usage, pair_sides
from metrics_app.pilot.scores import score_names
from metrics_app.pilot.sides import Sides
from metrics_app.pilot.unpaired import Unpaired, compare_unpaired
from metrics_app.statistics.rates import Rate
from traces_app.filtering.selection import Selection


@dataclass(frozen=True)
class WhatChanged:
    """The part of a pilot that needs neither outcomes nor pairs."""

    headline: str
    changed: list[str]  # the metrics that differ by more than chance would explain
    changes: list[Change]  # every metric that has data
    change_notes: list[str]
    new_errors: list[NewError]
    new_errors_left_out: int
    baseline_runs: int
    candidate_runs: int
    split: str | None


@dataclass(frozen=True)
class Comparison(Effect):
    """The part of a pilot that is computed from the pairs."""

    baseline: str
    candidate: str
    summary: str
    notes: list[str]
    small: bool
    unknown_pairs: int  # paired, but one of the two has no outcome
    unpaired_baseline: int
    unpaired_candidate: int
    unpaired: Unpaired | None  # only where no runs pair up
    task_types: list[TaskTypeEffect]
    noise_floor: Rate
    ceilings: context.Ceilings
    by_first_intervention: list[context.Harm]
    by_interventions: list[context.Harm]
    usage: list[Usage]


@dataclass(frozen=True)
class Pilot(Comparison, WhatChanged):
    baseline_metrics: Group
    candidate_metrics: Group
    critic: Critic | None


def pilot(
    selection: Selection,
    baseline: str = "",
    candidate: str = "",
    score: str | None = None,
    split: str = "",
) -> Pilot:
    """Raises `BadFilterError` unless given a time, or two variants that the project has."""
    sides = Sides.of(selection, baseline, candidate, split)
    return Pilot(
        **vars(what_changed(sides)),
        **vars(compare(sides)),
        baseline_metrics=overall(sides.old, sides.baseline),
        candidate_metrics=overall(sides.new, sides.candidate),
        critic=None if split else _critic(sides, score),
    )


def what_changed(sides: Sides) -> WhatChanged:
    old, new = (census.total for census in sides.censuses)
    changes = find_changes(sides)
    new_errors, left_out = find_new_errors(sides.old, sides.new) if old.runs else ([], 0)
    return WhatChanged(
        headline=change_sentences.headline(sides, changes),
        changed=[each.metric for each in changes if each.is_clear],
        changes=changes,
        change_notes=list(change_sentences.notes(changes)),
        new_errors=new_errors,
        new_errors_left_out=left_out,
        baseline_runs=old.runs,
        candidate_runs=new.runs,
        split=sides.split.isoformat() if sides.split else None,
    )


def compare(sides: Sides) -> Comparison:
    pairing = pair_sides(sides)
    pairs = pairing.judged
    effect = effect_of(pairs, sum(pairing.changes.values(), Counter()))
    task_types = effects_by_task_type(pairing)
    trials = pairing.baseline_trials, pairing.candidate_trials
    unpaired = None if pairs else compare_unpaired(*trials)
    periods = "the earlier period", "the later period"
    names = periods if sides.split else (sides.baseline, sides.candidate)
    noise = context.noise_floor(chain(*pairing.baseline_trials.values()))
    return Comparison(
        **asdict(effect),
        baseline=sides.baseline,
        candidate=sides.candidate,
        summary=sentences.summary(*names, effect, unpaired),
        notes=list(sentences.notes(effect, task_types, unpaired)),
        small=effect.pairs < sentences.SMALL_PILOT,
        unknown_pairs=count_cells(pairing.pairs)["unknown"],
        unpaired_baseline=pairing.unpaired_baseline,
        unpaired_candidate=pairing.unpaired_candidate,
        unpaired=unpaired,
        task_types=task_types,
        noise_floor=noise,
        ceilings=context.ceilings(effect, noise),
        by_first_intervention=context.harm_by(
            pairs, context.first_intervention_band, context.FIRST_INTERVENTION_BANDS
        ),
        by_interventions=context.harm_by(
            pairs, context.interventions_band, context.INTERVENTION_BANDS
        ),
        usage=pairing.usage,
    )


def _critic(sides: Sides, score: str | None) -> Critic | None:
    variants = [sides.baseline, sides.candidate]
    score = score or next(iter(score_names(sides.both)), None)
    return judge_critic(sides.selection, variants, score) if score else None
