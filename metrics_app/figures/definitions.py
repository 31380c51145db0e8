"""What each metric is called and means, and what to send when it cannot be computed."""

from dataclasses import dataclass

from metrics_app.figures.groups import Group
from metrics_app.statistics.rates import Rate

SEND_OUTCOMES = "Set task.outcome on a span, send outcomes by API, or grade a sample."
ONLY_FAILURES = (
    "Only failures can be seen: a crash shows by itself, but a success has to be stated. "
    + SEND_OUTCOMES
)
_SEND_CALLS = "Instrument the agent's tools, or capture the messages of its model calls."


@dataclass(frozen=True, slots=True)
class Metric:
    key: str  # its field in a `Group`, and its name in the `counted_in` filter
    name: str
    unit: str  # what its n counts, in the singular
    shortfall: str | None  # what to call the part that fell short
    definition: str
    missing: str
    lower_is_better: bool = False

    def of(self, group: Group) -> Rate:
        return getattr(group, self.key)

    def filter_name(self, group: Group) -> str:
        by_rules = self.key == "action_selection" and group.action_basis == "rules"
        return "action_upper_bound" if by_rules else self.key

    def why_missing(self, group: Group) -> str:
        rate = self.of(group)
        if self.key == "action_selection" and group.action_basis == "reference":
            return "These runs have expected actions, but made no call that those could judge."
        return ONLY_FAILURES if rate.n and rate.value is None else self.missing


_METRICS = [
    Metric(
        "success",
        "Success",
        "run",
        "failed",
        "Of the runs with an outcome, the share that succeeded. The outcome comes from a grader, "
        "a reviewer or a crash, never from the agent's own word.",
        f"No run here has an outcome. {SEND_OUTCOMES}",
    ),
    Metric(
        "action_selection",
        "Action selection",
        "choice",
        "wrong",
        "The share of calls and handoffs that were the right thing to do, judged against the "
        "expected actions. Runs without any are judged by rules that catch only plain mistakes, "
        "so their figure is an upper bound, marked ≤.",
        f"No call or handoff was seen. {_SEND_CALLS}",
    ),
    Metric(
        "argument_accuracy",
        "Argument accuracy",
        "call",
        "wrong",
        "Of the calls that match an expected action, the share with the expected arguments. "
        "The order of keys and 1 against 1.0 make no difference.",
        "No call matched an expected action with arguments. Send task.expected_actions as a list "
        'of {"name", "arguments"}.',
    ),
    Metric(
        "tool_success",
        "Tool success",
        "call",
        "failed",
        "Of the tool calls with a known result, the share that worked. A result that holds an "
        "error is a failure even where its span says all is well.",
        f"No tool call with a result was seen. {_SEND_CALLS}",
    ),
    Metric(
        "step_efficiency",
        "Step efficiency",
        "run",
        None,
        "The least steps that the task needs over the steps taken, averaged over successful runs. "
        "That least number is stated, or learned from the shortest successes.",
        "It needs a success and a minimum. Send task.outcome, and task.min_steps; or a minimum is "
        "learned from two successes of a task, or ten of a task type.",
    ),
    Metric(
        "loop_rate",
        "Loop rate",
        "run",
        "looped",
        "The share of runs in which the agent repeated itself with no progress. Paging, polling "
        "that gets an answer and retries that succeed are not loops.",
        "Calls cannot be compared without their arguments and results. Turn on content capture in "
        "the instrumentation.",
        lower_is_better=True,
    ),
    Metric(
        "stop_correctness",
        "Stop correctness",
        "run",
        "wrong",
        "The share of runs in which the agent's view of how it ended agrees with the outcome. "
        "Owning up to a failure counts as right; claiming done over one does not.",
        f"A stop is judged against the outcome, and no run here has one. {SEND_OUTCOMES}",
    ),
    Metric(
        "recovery",
        "Recovery",
        "episode",
        "not recovered",
        "An episode starts when a call fails. It is recovered if that tool later works, or the "
        "run succeeds anyway.",
        "No call failed, so there was nothing to recover from.",
    ),
]
METRICS = {metric.key: metric for metric in _METRICS}
HEADLINE = [metric for metric in _METRICS if metric.key not in ("argument_accuracy", "recovery")]

# Other names that open a definition.
TERMS = {
    "Silent failures": "Calls whose span reports no error while the result holds one, or is "
    "broken. The agent is the only one who could have noticed.",
    "pass^k": "The chance that k attempts at one task all succeed, averaged over tasks with at "
    "least k judged trials. It falls with k as far as the agent is inconsistent.",
    "Per-step reliability": "The q for which qⁿ best explains how success falls with a task's "
    "length n. It treats all steps as alike and every slip as fatal.",
    "Could gain": "The cause's share of reviewed failures times the failure rate. It is the most "
    "that fixing the cause could add to success, since a run may then fail in another way.",
    "complexity": "As stated in task.complexity, or else a band of the task's median number of "
    "agent steps. A run with no task id goes by its own length.",
    "Wasted steps": "Agent steps that brought nothing: those of a loop, calls that failed, and "
    "repeats of an earlier call. A step counts under one heading only.",
    "Fix first": "The largest losses of success that stand up to a test. However many tools and "
    "task types are compared, the chance that luck alone puts one here is at most 5%.",
}
