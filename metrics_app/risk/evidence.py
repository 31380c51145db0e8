"""The plain risk: evidence that counts against any agent, with weights that are stated, not fitted.

Weights are log-odds. One of 0.7 doubles the odds of failure.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import log, log2
from statistics import median_low
from typing import NamedTuple

from ingest.transcript import Ending
from metrics_app.risk.inputs import RiskInputs
from traces_app.text import counted
from traces_app.vocabulary import FindingKind

BASE_LOG_ODDS = log(1 / 4)  # a run of the usual length, with nothing against it: one in five
WEAK, STRONG, DECISIVE = log(2), log(4), log(32)
MIN_RUNS_FOR_USUAL_LENGTH = 10
MAX_DOUBLINGS = 3
ALL_TYPES = ""  # no task type has this name

_FINDINGS = {
    FindingKind.CRASH: (DECISIVE, "It crashed."),
    FindingKind.NEVER_STOPPED: (DECISIVE, "It never stopped by itself."),
    FindingKind.USER_COMPLAINT: (STRONG, "The user complained about the agent."),
    FindingKind.UNSUPPORTED_CLAIM: (STRONG, "It reports something that the run does not show."),
    FindingKind.UNFINISHED_WORK: (STRONG, "It left its work unfinished."),
    FindingKind.LOOP: (STRONG, "It repeated itself with no progress."),
    FindingKind.MISSED_ACTION: (STRONG, "It missed an expected action."),
    FindingKind.WRONG_ARGUMENTS: (STRONG, "A call has other arguments than expected."),
    FindingKind.WRONG_ACTION: (WEAK, "It took a wrong action."),
    FindingKind.INVENTED_ARGUMENT: (WEAK, "It used an id that appears nowhere earlier."),
    FindingKind.IGNORED_ERROR: (WEAK, "It ignored an error."),
    FindingKind.TOOL_ERROR: (WEAK, "A call failed, and the agent did not recover."),
    FindingKind.SILENT_FAILURE: (WEAK, "A call returned an error, and the agent did not recover."),
    FindingKind.INCONSISTENT_RESULT: (WEAK, "The same call gave different results."),
    FindingKind.LOST_IN_HANDOFF: (WEAK, "Something was lost in a handoff."),
}
_ENDINGS = {
    Ending.PARTIAL: "Its spans stopped before it ended.",
    Ending.CANCELLED: "It was cancelled.",
}


class Evidence(NamedTuple):
    name: str
    weight: float
    reason: str
    amount: float = 1  # how many times the weight counts


def plain_evidence(run: RiskInputs, usual_steps: int | None) -> Iterator[Evidence]:
    for kind in run.findings:
        unlisted = WEAK, f"It has a finding: {kind.replace('_', ' ')}."
        yield Evidence(kind, *_FINDINGS.get(kind, unlisted))
    for name in run.broken_checks:
        yield Evidence(f"check:{name}", STRONG, f"It broke the check “{name}”.")
    if run.has_complaint:
        yield Evidence("complaint_score", DECISIVE, "It was given a complaint score.")
    if run.ending in _ENDINGS:
        yield Evidence(run.ending, WEAK, _ENDINGS[run.ending])
    if usual_steps is not None and (doublings := _doublings(run, usual_steps)):
        reason = f"The agent took {counted(run.steps, 'step')}, where {usual_steps:,} is usual."
        yield Evidence("length", WEAK, reason, doublings)


def plain_log_odds(run: RiskInputs, usual_steps: int | None) -> float:
    return BASE_LOG_ODDS + sum(e.weight * e.amount for e in plain_evidence(run, usual_steps))


def usual_lengths(runs_by_length: Mapping[str, Counter[int]]) -> dict[str, int]:
    """The median steps of each task type that has enough runs, and of `ALL_TYPES` for the rest."""
    everything: Counter[int] = Counter()
    usual = {}
    for task_type, lengths in runs_by_length.items():
        everything.update(lengths)
        if lengths.total() >= MIN_RUNS_FOR_USUAL_LENGTH:
            usual[task_type] = median_low(lengths.elements())
    return usual | {ALL_TYPES: median_low(everything.elements())} if everything else usual


def _doublings(run: RiskInputs, usual_steps: int) -> float:
    """How many times over the usual length has doubled. Negative for a shorter run."""
    doublings = log2((run.steps + 1) / (usual_steps + 1))
    # Being short says nothing good of a run that has not finished, or that shows a problem.
    shows_problem = run.findings or run.broken_checks or run.has_complaint
    lowest = -MAX_DOUBLINGS if run.ending is Ending.FINISHED and not shows_problem else 0
    return min(max(doublings, lowest), MAX_DOUBLINGS)
