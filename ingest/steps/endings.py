"""Decides how a run ended, and which step is its final answer."""

import re
from collections.abc import Sequence
from itertools import takewhile

from ingest.attributes import ENDING, ENDING_DETAIL
from ingest.dialects.reading import Role
from ingest.dialects.values import as_name, as_text, first
from ingest.steps.agents import answer_of, gives_final_answer
from ingest.steps.trace import ReadTrace
from ingest.steps.tree import Node
from ingest.transcript import CallError, Ending, Step
from traces_app.vocabulary import StepKind

_ENDINGS = {ending.value: ending for ending in Ending}
_LIMIT = re.compile(
    r"max(imum)?[\s_]*(number of )?(\w+[\s_])?(turns|steps|iter|rounds|messages|calls)"
    r"|(recursion|iteration|step|turn|time|usage|request|calls?|token|budget)[\s_]*limit"
    r"|GraphRecursion|WorkflowTimeout|(agent|run|task|workflow|execution) timed out"
    r"|budget (is |was )?ex",
    re.IGNORECASE,
)
_NOT_THE_AGENTS_LIMIT = re.compile(r"rate[\s_]*limit|\b429\b|quota|context[\s_]", re.IGNORECASE)
_CANCELLED = re.compile(
    r"CancelledError|Cancell?ed(Exception|By)|KeyboardInterrupt|AbortError|UserAbort"
    r"|(^|\b(run|task|request|operation|context) (was )?)cancell?ed",
    re.IGNORECASE,
)
_STOPPED_BY_LIMIT = re.compile(r"limit_|(error_)?max_(turns|steps|iterations)")
_DEADLINE = re.compile(r"TimeoutError|DeadlineExceeded|(context )?deadline exceeded")
# What LangChain's agents return in place of an answer, with no error.
_GAVE_UP_AT_LIMIT = re.compile(
    r"Agent stopped due to (max )?iteration[^\"]*|Sorry, need more steps to process this request"
    r"|Model call limits exceeded"
)
_SPEECH = (StepKind.MESSAGE, StepKind.FINAL)
_ANSWER_ARGUMENTS = ("answer", "result", "response", "final_answer", "output")

Verdict = tuple[Ending, str | None]


def read_ending(traces: Sequence[ReadTrace], steps: list[Step], *, quiet: bool) -> Verdict:
    rootless = [trace for trace in traces if trace.root is None]
    if not quiet and not all(map(_began_elsewhere, rootless)):
        return Ending.RUNNING, None
    last_step = next((step for step in reversed(steps) if step.kind is not StepKind.USER), None)
    if traces and (verdict := _stated(traces[-1]) or _shown(traces[-1], last_step)):
        return verdict
    if traces and _left_waiting(traces[-1], steps):
        return Ending.PAUSED, None
    return Ending.PARTIAL if rootless else Ending.FINISHED, None


def _began_elsewhere(trace: ReadTrace) -> bool:
    """Its top span has ended, and says that its parent is in another service."""
    tops = (node for node in trace.nodes if node.parent is None)
    return any(node.span.has_remote_parent and node.role is not Role.TOOL for node in tops)


def _left_waiting(trace: ReadTrace, steps: list[Step]) -> bool:
    """Whether something paused after the model last decided, though the root says nothing of it."""
    since = takewhile(lambda node: node.role is not Role.MODEL, reversed(trace.nodes))
    user_spoke_last = bool(steps) and steps[-1].kind is StepKind.USER
    return not user_spoke_last and any(node.reading.paused for node in since)


def _stated(trace: ReadTrace) -> Verdict | None:
    attributes = trace.root.span.attributes if trace.root else {}
    ending = _ENDINGS.get(as_name(attributes.get(ENDING)) or "")
    return (ending, as_text(attributes.get(ENDING_DETAIL))) if ending else None


def _shown(trace: ReadTrace, last_step: Step | None) -> Verdict | None:
    """Only the spans that were still open around the run's last work can have ended it."""
    around = trace.scopes.around
    working = (n for n in reversed(trace.nodes) if n.role and not around[n].is_aside)
    last = next((node for node in working if node.role is not Role.ASIDE), None)
    enclosing = [trace.root] if trace.root else []
    node = last
    while node is not None:
        is_top = node.span.has_remote_parent and node.parent is None
        if (node.role is Role.AGENT or is_top) and trace.scopes.depth_of(node) == 0:
            enclosing.append(node)
        node = node.parent
    if last and last.role is Role.MODEL and trace.root and trace.scopes.depth_of(last) == 0:
        enclosing.append(last)
    verdicts = [v for node in enclosing if (v := _verdict_of(trace, node, last_step))]
    if trace.root and _ran_out_of_time(trace.root, last):
        return Ending.LIMIT, verdicts[0][1]
    # An outer span often says only that something failed; an inner one says what.
    return min(verdicts, key=lambda v: (v[0] is Ending.CRASHED, not v[1]), default=None)


def _ran_out_of_time(root: Node, last: Node | None) -> bool:
    """A timeout that no call raised is the run's own deadline."""
    error, inner = root.reading.error, last.reading.error if last else None
    if error is None or root.role in (Role.TOOL, Role.MODEL):
        return False
    raised_inside = last is not root and inner and classify_error(inner)[0] is not Ending.CANCELLED
    return not raised_inside and _DEADLINE.match(classify_error(error)[1] or "") is not None


def _verdict_of(trace: ReadTrace, node: Node, last_step: Step | None) -> Verdict | None:
    reading = node.reading
    if node.role is Role.TOOL:
        return None
    if reading.paused:
        return Ending.PAUSED, None
    if reading.error:
        return classify_error(reading.error)
    if node.role is Role.MODEL:
        return None
    if reading.finish and _STOPPED_BY_LIMIT.match(reading.finish):
        return Ending.LIMIT, reading.finish
    if reading.finish == "interrupt":
        return Ending.PAUSED, None
    if isinstance(reading.outcome, str) and _GAVE_UP_AT_LIMIT.search(reading.outcome):
        answer = answer_of(node) or ""
        if _GAVE_UP_AT_LIMIT.match(answer):
            return Ending.LIMIT, answer
    scope = trace.scopes.opened_by.get(node)
    forced_to_answer = last_step is not None and last_step.kind is StepKind.MESSAGE
    if reading.max_turns and scope and scope.model_calls > reading.max_turns and forced_to_answer:
        return Ending.LIMIT, f"The limit of {reading.max_turns} steps was reached."
    return None


def classify_error(error: CallError) -> Verdict:
    kind = (error.type or "").rpartition(".")[2]
    detail = error.message if kind in error.message else f"{kind}: {error.message}".rstrip(": ")
    head = detail[:300]
    if _LIMIT.search(head) and not _NOT_THE_AGENTS_LIMIT.search(head):
        return Ending.LIMIT, detail
    return Ending.CANCELLED if _CANCELLED.search(head) else Ending.CRASHED, detail or None


def mark_waiting_calls(steps: list[Step]) -> None:
    """In a paused run, the last calls that never ran are waiting too."""
    for step in takewhile(lambda step: step.kind is StepKind.TOOL, reversed(steps)):
        if step.turn == steps[-1].turn and not (step.ran or step.error):
            step.paused = True


def settle_final_answer(steps: list[Step], ending: Ending, root: Node | None) -> str | None:
    """Marks the agent's last word as final, if the run has one, and returns its text."""
    for step in steps:
        if gives_final_answer(step):
            step.kind, step.text = StepKind.MESSAGE, _answer_in(step)
    own = [step for step in steps if step.kind is not StepKind.USER]
    spoken = [step for step in own if step.kind in _SPEECH]
    if not spoken:
        return None
    if stated := [step for step in spoken if step.kind is StepKind.FINAL]:
        return stated[-1].text
    answered_anyway = ending is Ending.LIMIT and root is not None and answer_of(root) is not None
    if ending not in (Ending.FINISHED, Ending.PARTIAL) and not answered_anyway:
        return None
    if spoken[-1] is own[-1]:
        spoken[-1].kind = StepKind.FINAL
    elif steps[-1].kind is not StepKind.USER:
        return None
    return spoken[-1].text


def _answer_in(step: Step) -> str | None:
    arguments = step.arguments
    if isinstance(arguments, dict) and len(arguments) == 1:
        return as_text(first(arguments, _ANSWER_ARGUMENTS)) or as_text(arguments)
    return as_text(arguments) if arguments else step.result
