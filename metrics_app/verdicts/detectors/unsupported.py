"""An answer that reports an action or a check which the run does not show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ingest.transcript import Ending, Step
from metrics_app.verdicts.case import Call, Case
from metrics_app.verdicts.language import reports, speech
from metrics_app.verdicts.language.reports import ReportedAction
from metrics_app.verdicts.shapes import Finding
from metrics_app.verdicts.shell import Output
from metrics_app.verdicts.tool_names import own_words, role_by_name
from metrics_app.verdicts.wording import quoted
from traces_app.vocabulary import FindingKind, StepKind, ToolRole

RESULT_READ = 4_000
MAX_ACTIONS_CHECKED = 30  # each check may read the run so far, so this keeps the cost linear

_SOURCE_FILE = re.compile(
    r"\w\.(?:py|[cm]?[jt]sx?|c|cc|cpp|h|go|rs|java|kt|rb|php|cs|swift|scala|sh|lua|R)(?![\w.])"
)
_PATH_KEYS = ("path", "file_path", "filename", "file", "target_file", "input", "patch")
_PASSING = ("pass", "green", "success")

Gap = tuple[str, tuple[int, ...]]  # what the run shows instead, and at which steps


@dataclass(slots=True)
class _SoFar:
    """What the run has shown before the message that is being checked."""

    steps: list[Step] = field(default_factory=list)
    changes: list[Call] = field(default_factory=list)  # that worked, or may have
    failed_changes: list[Call] = field(default_factory=list)
    last_execution: Call | None = None  # of code or tests
    untested_edit: Call | None = None  # of source code, with no run that worked since
    may_know_of_tests: bool = False  # from a result, another agent or a tool of unknown role
    actions_checked: int = 0

    def add(self, call: Call) -> None:
        if call.tool.thinks or call.tool.closes:
            return
        not_done = call.failure is not None or call.step.denial is not None or call.step.paused
        if call.may_write or call.is_handoff or call.escalates:
            (self.failed_changes if not_done else self.changes).append(call)
        if _edits_code(call) and not not_done:
            self.untested_edit = call
        if not (self.may_know_of_tests or call.writes):
            result = (call.step.result or "")[:RESULT_READ].lower()
            self.may_know_of_tests = any(word in result for word in _PASSING)
        if call.runs_code:
            self.last_execution = call
            self.untested_edit = self.untested_edit if call.failure else None
        elif call.is_handoff or call.tool.role is None:
            self.may_know_of_tests, self.last_execution, self.untested_edit = True, None, None


def unsupported_claims(case: Case) -> Iterator[Finding]:
    """One finding, on the first such message."""
    if not _calls_were_recorded(case):
        return
    so_far = _SoFar()
    for step in case.steps:
        text = case.words_at(step) if step.depth == 0 else None
        if text and (found := _unsupported(text, so_far, case)):
            sentence, (instead, evidence) = found
            message = f"The agent says {quoted(sentence.rstrip('.!'))}, but {instead}."
            yield Finding(FindingKind.UNSUPPORTED_CLAIM, step.number, message, evidence)
            return
        so_far.steps.append(step)
        if call := case.call_at.get(step.number):
            so_far.add(call)


def _calls_were_recorded(case: Case) -> bool:
    """With only an outer span, or with spans missing, a call may have been made and not seen."""
    transcript = case.transcript
    if transcript.ending in (Ending.RUNNING, Ending.PARTIAL) or transcript.spans_left_out:
        return False
    return bool(case.calls or transcript.llm_calls)


def _unsupported(text: str, so_far: _SoFar, case: Case) -> tuple[str, Gap] | None:
    for action in reports.reported_actions(text):
        if gap := _missing_action(action, so_far, case):
            return action.sentence, gap
    if not case.calls and not case.transcript.tools:
        return None  # an agent without tools talks about code; it does not claim to have run it
    if (sentence := reports.says_tests_pass(text)) and (gap := _missing_tests(text, so_far)):
        return sentence, gap
    gap = _missing_execution(text, so_far)
    return (sentence, gap) if gap and (sentence := reports.says_code_works(text)) else None


def _missing_action(action: ReportedAction, so_far: _SoFar, case: Case) -> Gap | None:
    so_far.actions_checked += 1
    if so_far.actions_checked > MAX_ACTIONS_CHECKED:
        return None
    if any(action.stem in text.lower() for text in case.transcript.context):
        return None  # it may have happened before this run began
    if any(_could_have_done(call, action.stem) for call in so_far.changes):
        return None
    if failed := [call for call in so_far.failed_changes if _is_named(call.tool.name, action.stem)]:
        last = failed[-1]
        if not any(call.number > last.number for call in so_far.changes if call.progress):
            happened = "failed" if last.failure else "was not carried out"
            return f"{last.tool.name} {happened} at step {last.number}", (last.number,)
    if not action.is_own and _may_report_a_state(action, so_far):
        return None
    if not so_far.changes:
        return "no call before it changed anything", ()
    unused = (name for name in case.transcript.tools if _is_named(name, action.stem))
    tool = next((name for name in unused if role_by_name(name) is ToolRole.WRITE), None)
    same_kind_of_change = action.stem in ("updat", "chang", "modif", "creat", "add", "set", "edit")
    return None if tool is None or same_kind_of_change else (f"it never called {tool}", ())


def _could_have_done(call: Call, stem: str) -> bool:
    """A shell or another agent can do anything, and cancelling an order may also refund it."""
    if not call.writes or call.tool.output is not Output.RESULT or call.step.result is None:
        return True
    return _is_named(call.tool.name, stem) or stem in call.step.result.lower()


def _is_named(tool: str, stem: str) -> bool:
    return any(word.startswith(stem) for word in own_words(tool))


def _may_report_a_state(action: ReportedAction, so_far: _SoFar) -> bool:
    """A passive sentence is a claim only if the action was asked for and no result states it."""
    said = re.compile(rf"{action.stem}(?!\w?able|\w{{0,5}}_(?:policy|window|eligib|at\b))", re.I)
    results = [step for step in so_far.steps if step.kind is StepKind.TOOL and not step.error]
    verb = re.compile(rf"\b{action.stem}(?!\w?ed\b)", re.IGNORECASE)
    turns = [step.text or "" for step in so_far.steps if step.kind is StepKind.USER]
    asked = any(
        verb.search(turn) or (action.is_recent and reports.asks_for_an_action(turn))
        for turn in turns
        if not speech.asks_for_news(turn)
    )
    if not (asked or action.is_fresh) or (so_far.changes and not action.is_fresh):
        return True
    stated = (step.result is None or said.search(step.result) for step in results)
    return any(stated) or any(step.incomplete or step.images for step in results)


def _missing_tests(text: str, so_far: _SoFar) -> Gap | None:
    last = so_far.last_execution
    if last is None:
        return None if so_far.may_know_of_tests else ("it ran no tests", ())
    if speech.mentions_failure(text):
        return None
    if last.failing_tests:
        return f"the last test run says {quoted(last.failing_tests)}", (last.number,)
    exited_badly = last.console is not None and last.console.exit_code not in (0, None)
    if last.tool.output is Output.TESTS and (last.failure or exited_badly):
        return f"the last test run, at step {last.number}, did not succeed", (last.number,)
    return None


def _missing_execution(text: str, so_far: _SoFar) -> Gap | None:
    edit, last = so_far.untested_edit, so_far.last_execution
    if edit is None:
        return None
    if last is None or last.number < edit.number:
        return f"it ran nothing after it changed the code at step {edit.number}", (edit.number,)
    if speech.mentions_failure(text):
        return None
    return f"its last run of the code, at step {last.number}, failed", (last.number,)


def _edits_code(call: Call) -> bool:
    if call.tool.programs:
        writers = (p for p in call.tool.programs if p.writes and not p.compiles)
        targets = [word for p in writers if p.name not in ("rm", "git add") for word in p.arguments]
    elif call.writes and isinstance(arguments := call.step.arguments, dict):
        targets = [str(arguments[key]) for key in _PATH_KEYS if key in arguments]
    else:
        targets = [call.step.arguments] if call.writes else []
    return any(isinstance(each, str) and _SOURCE_FILE.search(each[:300]) for each in targets)
