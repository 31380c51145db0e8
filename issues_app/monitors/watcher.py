"""Turns a project's runs, in the order in which they started, into incidents.

It has no database, and all its state is plain data. So the same runs always give the same
incidents, and it can go on from any stored copy.
"""

from statistics import median

from msgspec import Struct

from metrics_app.statistics.sequential import Budget, ChangeTest, Place, Shift

COSTLY = "costly_runs"
WATCHED = ("success", "tool_success", "loop_rate", "suspect_rate", COSTLY)
ACCEPTED_AFTER_DAYS = 14  # a change that lasts this long becomes the baseline
MAX_STREAMS = 200
_RUNS_FOR_COST_LIMIT = 50


class Observation(Struct, gc=False):
    """What the monitors read of one run."""

    at: float
    task_type: str
    environment: str | None
    counts: dict[str, tuple[int, int]]  # for each metric: bad units, and all units
    cost: float | None = None
    is_fresh: bool = True  # it was less than a day old when it arrived
    is_history: bool = False  # it arrived before the baselines were restarted


class Incident(Struct):
    """All the metrics of one stream that are worse at the same time."""

    task_type: str
    environment: str | None
    raised_at: float
    is_history: bool
    shifts: dict[str, Shift] = {}
    is_news: bool = False  # a fresh run showed it
    ended_at: float | None = None
    recovered: bool = False

    @property
    def since(self) -> float:
        return min(shift.start.at for shift in self.shifts.values())


class Stream(Struct):
    """The runs of one task type in one environment."""

    task_type: str
    environment: str | None
    runs: int = 0
    latest: float = 0
    tests: dict[str, ChangeTest] = {}
    first_costs: list[float] = []
    cost_limit: float | None = None
    in_history: bool = False


class Watcher(Struct):
    runs: int = 0
    budget: Budget | None = None
    streams: dict[str, Stream] = {}
    firing: dict[str, Incident] = {}  # by the key of its stream

    def observe(self, run: Observation) -> list[Incident]:
        """Returns the incidents that ended."""
        self.runs += 1
        self.budget = self.budget or Budget(counted_until=run.at)
        allowance = self.budget.spend(run.at) / len(WATCHED)
        ended = self._accept_lasting_changes(run.at) if self.firing else []

        key = f"{run.task_type}\n{run.environment or ''}"
        stream = self.streams.get(key) or self._add_stream(key, run)
        if stream.in_history and not run.is_history:
            self._restart(key)
        place = Place(run.at, stream.runs)
        stream.runs, stream.latest, stream.in_history = stream.runs + 1, run.at, run.is_history

        for metric, (bad, units) in run.counts.items():
            if units:
                self._test(key, run, metric, bad, units, place, allowance)
        if run.cost is not None:
            self._test_cost(key, run, run.cost, place, allowance)

        incident = self.firing.get(key)
        if incident and all(shift.end for shift in incident.shifts.values()):
            incident.recovered = True
            ended.append(self._end(key, run.at))
        return ended

    def _test(
        self,
        key: str,
        run: Observation,
        metric: str,
        bad: int,
        units: int,
        place: Place,
        allowance: float,
    ) -> None:
        tests, incident = self.streams[key].tests, self.firing.get(key)
        if incident and (shift := incident.shifts.get(metric)) and not shift.end:
            incident.is_news |= run.is_fresh and bad > 0
            shift.observe(bad, units, place)
            return
        test = tests.get(metric) or tests.setdefault(metric, ChangeTest(place))
        shift = test.observe(bad, units, place, allowance)
        if shift and (metric != "success" or shift.holds_for_all_runs(place)):
            tests[metric] = ChangeTest(shift.baseline_start, shift.before)
            new = Incident(run.task_type, run.environment, run.at, run.is_history)
            incident = self.firing.setdefault(key, new)
            incident.shifts[metric] = shift
            incident.is_news |= run.is_fresh

    def _test_cost(
        self, key: str, run: Observation, cost: float, place: Place, allowance: float
    ) -> None:
        """The first runs set the limit, and are not tested against it."""
        stream = self.streams[key]
        if stream.cost_limit is None:
            stream.first_costs.append(cost)
            if len(stream.first_costs) == _RUNS_FOR_COST_LIMIT:
                costs, stream.first_costs = sorted(stream.first_costs), []
                stream.cost_limit = max(costs[len(costs) * 19 // 20], 1.5 * median(costs))
            return
        self._test(key, run, COSTLY, int(cost > stream.cost_limit), 1, place, allowance)

    def _accept_lasting_changes(self, now: float) -> list[Incident]:
        oldest = now - ACCEPTED_AFTER_DAYS * 86_400
        keys = [key for key, incident in self.firing.items() if incident.raised_at < oldest]
        return [self._end(key, now) for key in keys]

    def _restart(self, key: str) -> None:
        """Whatever history shows is the baseline, and none of it is evidence of a change."""
        incident = self.firing.get(key)
        if incident and incident.is_history:
            self._end(key, incident.raised_at)
        for test in self.streams[key].tests.values():
            test.forget_evidence()

    def _end(self, key: str, at: float) -> Incident:
        """A metric that has not recovered keeps its new level as its baseline."""
        incident, stream = self.firing.pop(key), self.streams[key]
        incident.ended_at = at
        for metric, shift in incident.shifts.items():
            if not shift.end and metric == COSTLY:
                stream.cost_limit = None
                del stream.tests[COSTLY]
            elif not shift.end:
                stream.tests[metric] = ChangeTest(shift.start, shift.after)
        # Or a metric that was about to join this incident would raise a second one.
        for test in stream.tests.values():
            test.forget_evidence()
        return incident

    def _add_stream(self, key: str, run: Observation) -> Stream:
        calm = [each for each in self.streams if each not in self.firing]
        if len(calm) >= MAX_STREAMS:
            del self.streams[min(calm, key=lambda each: self.streams[each].latest)]
        return self.streams.setdefault(key, Stream(run.task_type, run.environment))
