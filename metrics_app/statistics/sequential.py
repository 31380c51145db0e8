"""A test for a change for the worse in a rate, which stays valid however often it looks.

Each run has a share x of bad results, from 0 to 1, so calls that fail together count once. A bet
with stake k multiplies its evidence by (1 + k x) / (1 + k m), where m is the mean of all runs so
far, this one included. No baseline is estimated or assumed. While nothing changes, every order of
the runs is equally likely, so these factors, read backwards from any run, form a martingale with
mean 1. By Ville's inequality, the chance that some latest stretch of runs has a product above
1 / a is at most a. The expected number of false alarms is therefore at most the sum of the a's,
which `Budget` hands out. This is CUSUM on conformal e-values.
"""

from math import log

from msgspec import Struct, field

BUDGET_DAYS = 90
# Saved and earned budget together stay below 1 in any period. The rest is left for silence.
_SAVED_AT_MOST = _EARNED_IN_A_PERIOD = 0.4
_SPENT_ON_A_RUN = 1 / 20_000  # of what is saved

_STAKES = (0.7, 3, 15, 100)  # from a slight rise of a common failure to a new, rare one
_IMPROVEMENT_STAKE = 2
_RECOVERY_EVIDENCE = 10  # a log likelihood ratio
_MIN_RECOVERY_RUNS = 10


class Budget(Struct):
    """A project's allowance of false alarms. Time refills it, and each run spends a little."""

    saved: float = _SAVED_AT_MOST
    counted_until: float = 0

    def spend(self, at: float) -> float:
        """The chance of a false alarm that the run at this time may take."""
        earned = (at - self.counted_until) * _EARNED_IN_A_PERIOD / (BUDGET_DAYS * 86_400)
        self.saved, self.counted_until = min(self.saved + earned, _SAVED_AT_MOST), at
        spent = self.saved * _SPENT_ON_A_RUN
        self.saved -= spent
        return spent


class Tally(Struct, frozen=True, array_like=True, gc=False):
    runs: int = 0
    shares: float = 0  # the sum of the runs' shares, which the test uses
    bad: int = 0  # of `units`, such as calls. Their ratio is the figure that pages show.
    units: int = 0

    def plus(self, bad: int, units: int) -> "Tally":
        return Tally(self.runs + 1, self.shares + bad / units, self.bad + bad, self.units + units)

    def since(self, old: "Tally") -> "Tally":
        shares = self.shares - old.shares
        return Tally(self.runs - old.runs, shares, self.bad - old.bad, self.units - old.units)

    @property
    def smoothed_mean(self) -> float:
        return (self.shares + 0.5) / (self.runs + 1)


class Place(Struct, frozen=True, array_like=True, gc=False):
    """A run's start in seconds, and how many runs came before it, measured or not."""

    at: float
    position: int


class Stretch(Struct, array_like=True, gc=False):
    """The latest runs that suggest a change, and the evidence in them."""

    start: Place
    before: Tally
    evidence: float = 1


class Shift(Struct):
    """A change for the worse. It follows later runs until they are like the baseline again."""

    baseline_start: Place
    start: Place
    before: Tally
    after: Tally
    recovery: Stretch | None = None
    end: Place | None = None

    def observe(self, bad: int, units: int, place: Place) -> None:
        good_level, bad_level = self.before.smoothed_mean, self.after.smoothed_mean
        recovery = self.recovery or Stretch(place, self.after, evidence=0)
        recovery.evidence += _log_likelihood_ratio(bad / units, good_level, bad_level)
        self.after = self.after.plus(bad, units)
        self.recovery = recovery if recovery.evidence > 0 else None
        is_long_enough = self.after.runs - recovery.before.runs >= _MIN_RECOVERY_RUNS
        if recovery.evidence >= _RECOVERY_EVIDENCE and is_long_enough:
            self.after, self.end = recovery.before, recovery.start

    def holds_for_all_runs(self, latest: Place) -> bool:
        """Whether bad runs also grew as a share of all runs, by about four standard errors.

        Where failures are known at once and successes later, the latest measured runs always
        look bad. As a share of all runs, they do not.
        """
        old_runs = self.start.position - self.baseline_start.position
        new_runs = latest.position + 1 - self.start.position
        old, new = (self.before.shares + 0.5) / (old_runs + 1), self.after.shares / new_runs
        return new > old and new_runs * _log_likelihood_ratio(new, min(new, 0.999), old) >= 8


class ChangeTest(Struct):
    """Watches one rate. Give it the runs in the order in which they started."""

    start: Place  # of the baseline
    tally: Tally = Tally()
    bets: list[Stretch | None] = field(default_factory=lambda: [None] * len(_STAKES))
    improvement: Stretch | None = None

    def observe(self, bad: int, units: int, place: Place, allowance: float) -> Shift | None:
        """`allowance` is the chance of a false alarm that this look may take."""
        before, share = self.tally, bad / units
        self.tally = before.plus(bad, units)
        mean = self.tally.shares / self.tally.runs
        needed = len(_STAKES) / allowance

        strongest = None
        for index, stake in enumerate(_STAKES):
            if (bet := self.bets[index]) or share > mean:
                bet = bet or Stretch(place, before)
                bet.evidence *= (1 + stake * share) / (1 + stake * mean)
                self.bets[index] = bet if bet.evidence > 1 else None
                if bet.evidence >= needed:
                    strongest, needed = bet, bet.evidence
        if strongest:
            after = self.tally.since(strongest.before)
            return Shift(self.start, strongest.start, strongest.before, after)

        # After a clear improvement, the better level is the one to keep.
        bet = self.improvement or Stretch(place, before)
        bet.evidence *= (1 + _IMPROVEMENT_STAKE * (1 - share)) / (
            1 + _IMPROVEMENT_STAKE * (1 - mean)
        )
        self.improvement = bet if bet.evidence > 1 else None
        if bet.evidence >= needed:
            self.start, self.tally = bet.start, self.tally.since(bet.before)
            self.forget_evidence()
        return None

    def forget_evidence(self) -> None:
        self.bets, self.improvement = [None] * len(_STAKES), None


def _log_likelihood_ratio(share: float, level: float, other_level: float) -> float:
    return share * log(level / other_level) + (1 - share) * log((1 - level) / (1 - other_level))
