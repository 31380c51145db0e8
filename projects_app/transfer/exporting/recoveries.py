"""Recovered episodes as chats, in the form that fine-tuning services take."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from ingest.importers.shapes import as_text
from ingest.transcript import Step, Transcript
from metrics_app.analysis import Examined, examine_runs
from metrics_app.verdicts.shapes import StepVerdict
from projects_app.transfer.exporting.batches import batches
from projects_app.transfer.exporting.lines import BATCH_RUNS, Json, json_line
from traces_app.filtering.selection import Selection
from traces_app.text import storable_value
from traces_app.vocabulary import Outcome, StepKind

Judged = tuple[Step, StepVerdict]


def recovery_lines(selection: Selection) -> Iterator[bytes]:
    for pks in batches(selection.runs.filter(episodes_recovered__gt=0), BATCH_RUNS):
        for examined in chain.from_iterable(examine_runs(selection.project, pks)):
            for example in _examples(examined, selection.filters.get("tool", ())):
                yield json_line(storable_value(example))


def _examples(examined: Examined, tools: Sequence[str]) -> Iterator[Json]:
    steps = list(examined.steps())
    for failed, verdict in steps:
        episode = verdict.episode
        if not (episode and episode.recovered) or (tools and verdict.tool not in tools):
            continue
        shown = _until_it_speaks(_at_depth(failed.depth, steps), episode.last_step)
        # What follows the recovery is worth learning only if the run succeeded.
        good_until = (
            len(steps) if examined.verdict.outcome == Outcome.SUCCESS else episode.last_step
        )
        messages = _messages(shown, range(failed.number + 1, good_until + 1))
        if failed.arguments is None or not any(message.get("weight") for message in messages):
            continue  # its content was not captured, or the agent did nothing to learn from
        yield {
            "messages": [*_opening(examined.transcript, shown), *messages],
            **_tools(examined.transcript),
            "metadata": {
                "trace_id": examined.traces[0].trace_id,
                "task_type": examined.transcript.labels.task_type,
                "outcome": examined.verdict.outcome,
                "failed_step": failed.number,
                "tool": verdict.tool,
                "failure": verdict.failure,
                "response": episode.response,
            },
        }


def _at_depth(depth: int, steps: Sequence[Judged]) -> list[Judged]:
    """An agent and its sub-agents do not see each other's steps."""
    return [pair for pair in steps if pair[0].depth == depth or pair[0].kind is StepKind.USER]


def _until_it_speaks(steps: list[Judged], after: int) -> list[Judged]:
    for place, (step, _) in enumerate(steps):
        if step.number > after and step.kind in (StepKind.MESSAGE, StepKind.FINAL):
            return steps[: place + 1]
    return steps


def _opening(transcript: Transcript, steps: list[Judged]) -> Iterator[Json]:
    if transcript.instructions:
        yield {"role": "system", "content": transcript.instructions}
    if transcript.request and not any(step.kind is StepKind.USER for step, _ in steps):
        yield {"role": "user", "content": transcript.request}


def _messages(steps: list[Judged], lesson: range) -> list[Json]:
    """Only the recovery has weight 1. Failed calls and what led up to them are context."""
    messages: list[Json] = []
    for _, together in groupby(steps, key=lambda pair: _turn(pair[0])):
        turn = list(together)
        first = turn[0][0]
        if first.kind is StepKind.USER:
            messages.append({"role": "user", "content": first.text or ""})
            continue
        teaches = first.number in lesson and not any(verdict.failure for _, verdict in turn)
        if _is_call(first):
            calls = [_call(step) for step, _ in turn]
            said = {"content": first.reasoning or None, "tool_calls": calls}
        else:
            said = {"content": first.text or ""}
        messages.append({"role": "assistant", **said, "weight": int(teaches)})
        messages += [_result(step) for step, _ in turn if _is_call(step)]
    while messages and messages[-1]["role"] != "assistant":  # an example ends on the model's turn
        messages.pop()
    return messages


def _is_call(step: Step) -> bool:
    return bool(step.tool) and step.kind in (StepKind.TOOL, StepKind.HANDOFF)


def _turn(step: Step) -> tuple[str, int]:
    """Calls that one answer of the model made are one message."""
    if _is_call(step) and step.turn is not None:
        return "turn", step.turn
    return "step", step.number


def _call(step: Step) -> Json:
    arguments = as_text({} if step.arguments is None else step.arguments)
    function = {"name": step.tool, "arguments": arguments}
    return {"id": f"call_{step.number}", "type": "function", "function": function}


def _result(step: Step) -> Json:
    error = step.error and (step.error.message or step.error.type or "Error")
    content = step.result or error or ""
    return {"role": "tool", "tool_call_id": f"call_{step.number}", "content": content}


def _tools(transcript: Transcript) -> Json:
    functions = [
        {"name": tool.name} | ({"parameters": tool.schema} if tool.schema else {})
        for tool in transcript.tools.values()
    ]
    tools = [{"type": "function", "function": function} for function in functions]
    return {"tools": tools} if tools else {}
