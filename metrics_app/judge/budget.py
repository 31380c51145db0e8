"""Counts what the judge uses, and holds a project to its daily limits.

Each request first reserves the most that it could use, in one conditional UPDATE. So processes
that ask at the same time cannot together pass a limit, and one that is killed is still charged.
"""

import sys
from datetime import date

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone

from metrics_app.judge.errors import OverBudgetError
from traces_app.models import JudgeSettings, JudgeSpending, Project

_SMALLEST_USEFUL_PROMPT = 2000  # tokens


def today() -> date:
    return timezone.now().date()  # in UTC


def spending_today(project: Project) -> JudgeSpending:
    return project.judge_spending.filter(day=today()).first() or JudgeSpending(day=today())


class Budget:
    """The tokens of all requests about one run. This base class has no limit."""

    largest_prompt = sys.maxsize

    def __init__(self) -> None:
        self.input_tokens = self.output_tokens = 0

    def reserve(self, tokens: int) -> None:
        """Called before each request."""

    def settle(self, input_tokens: int, output_tokens: int) -> None:
        """Called after each request, with what it really used."""
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens


class DailyBudget(Budget):
    """A project that never saved its judge settings has no limits. Only the command asks for it."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._limits = JudgeSettings.objects.filter(project=project).first()
        row, _ = JudgeSpending.objects.get_or_create(project=project, day=today())
        self._spending = JudgeSpending.objects.filter(pk=row.pk)
        self._reserved_runs = self._reserved_tokens = 0
        if self._limits:  # or one long run would never fit, and would hold up all others
            room = self._limits.daily_tokens - settings.JUDGE_MAX_REPLY_TOKENS
            self.largest_prompt = max(room, _SMALLEST_USEFUL_PROMPT)

    def reserve(self, tokens: int) -> None:
        runs = 0 if self.input_tokens else 1  # a retry is not another run
        fits = Q()
        if limits := self._limits:
            left_for_input = limits.daily_tokens - tokens - F("output_tokens")
            fits = Q(runs__lte=limits.daily_runs - runs, input_tokens__lte=left_for_input)
        more = {"runs": F("runs") + runs, "input_tokens": F("input_tokens") + tokens}
        if not self._spending.filter(fits).update(**more) and limits:
            self._spending.update(limit_reached=True)
            raise OverBudgetError(
                f"The project's daily limit is reached (runs: {limits.daily_runs:,}, tokens: "
                f"{limits.daily_tokens:,}). It starts again at midnight UTC."
            )
        self._reserved_runs, self._reserved_tokens = runs, tokens

    def settle(self, input_tokens: int, output_tokens: int) -> None:
        super().settle(input_tokens, output_tokens)
        self._spending.update(
            runs=F("runs") - (0 if input_tokens else self._reserved_runs),
            input_tokens=F("input_tokens") - self._reserved_tokens + input_tokens,
            output_tokens=F("output_tokens") + output_tokens,
        )
