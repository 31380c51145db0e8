"""Judges many runs while someone waits, or only counts what that would take."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from django.db.models import QuerySet, Sum

from ingest.transcript import Ending
from metrics_app.judge.asking import ask_opinion, prompt_for
from metrics_app.judge.attempts import Judge
from metrics_app.judge.choosing import without_current_opinion
from metrics_app.judge.errors import SERVER_FAILURES, JudgeError, OverBudgetError
from metrics_app.judge.jobs import only_asker
from traces_app.models import Project, Run

MAX_SERVER_FAILURES_IN_A_ROW = 3


@dataclass
class Tally:
    runs: int = 0
    shortened: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)  # runs by the message of their failure
    stopped: str = ""  # why the remaining runs were not tried


def runs_to_judge(runs: QuerySet[Run], *, again: bool) -> list[int]:
    wanted = runs.exclude(ending=Ending.RUNNING) if again else without_current_opinion(runs)
    return list(wanted.values_list("pk", flat=True))


def count_tokens(run_pks: Iterable[int]) -> Tally:
    tally = Tally()
    for run in _still_wanted(run_pks, again=True):
        try:
            with suppress(Run.DoesNotExist):
                prompt = prompt_for(run)
                tally.runs += 1
                tally.shortened += bool(prompt.shortened)
                tally.input_tokens += prompt.tokens
        except JudgeError as error:
            tally.problems[str(error)] += 1
    return tally


def judge_all(project: Project, run_pks: Iterable[int], *, again: bool) -> Tally:
    tally, judge, failures_in_a_row = Tally(), Judge(), 0
    with only_asker(project, wait=True):
        input_before, output_before = _tokens_spent(project)
        for run in _still_wanted(run_pks, again=again):
            if failures_in_a_row == MAX_SERVER_FAILURES_IN_A_ROW:
                tally.stopped = f"The server failed for {failures_in_a_row} runs in a row."
                break
            try:
                opinion = ask_opinion(run, judge)
            except Run.DoesNotExist:
                continue
            except OverBudgetError as error:
                tally.stopped = str(error)
                break
            except JudgeError as error:
                tally.problems[str(error)] += 1
                failures_in_a_row = failures_in_a_row + 1 if error.kind in SERVER_FAILURES else 0
            else:
                tally.runs += 1
                tally.shortened += bool(opinion.shortened)
                tally.outcomes[opinion.outcome] += 1
                failures_in_a_row = 0
        input_after, output_after = _tokens_spent(project)
    tally.input_tokens, tally.output_tokens = (
        input_after - input_before,
        output_after - output_before,
    )
    return tally


def _still_wanted(run_pks: Iterable[int], *, again: bool) -> Iterator[Run]:
    for pk in run_pks:
        runs = Run.objects.filter(pk=pk).select_related("project")
        yield from runs if again else without_current_opinion(runs)


def _tokens_spent(project: Project) -> tuple[int, int]:
    """Input and output tokens, including those of requests that failed."""
    sums = project.judge_spending.aggregate(
        input=Sum("input_tokens", default=0), output=Sum("output_tokens", default=0)
    )
    return sums["input"], sums["output"]
