"""Decides whether a command failed or gave an answer, and which of its programs is to blame."""

import re
from collections.abc import Container, Iterator, Sequence

from metrics_app.verdicts.case import Failure
from metrics_app.verdicts.results.console import Console
from metrics_app.verdicts.results.error_text import EXCEPTION_LINE, TRACEBACK, gist, opening_error
from metrics_app.verdicts.results.failures import transient_kind
from metrics_app.verdicts.results.testing import failing_tests, ran_tests
from metrics_app.verdicts.roles import Tool
from metrics_app.verdicts.shell import Output, Program, main_programs
from metrics_app.verdicts.wording import words
from traces_app.vocabulary import ToolFailure

LAST_LINES = 30
SHORT_OUTPUT = 3  # lines
TIMED_OUT = 124  # the exit code of `timeout`
_INTERRUPTED = (130, -2, 141)  # by Ctrl-C, or by a reader such as `head` that had seen enough
_NO_MATCH = (1, 123)  # 123 is how xargs passes it on
_CTRL_C = ("C-c", "^C", "\x03", "ctrl+c", "Ctrl+C", "Ctrl-C")
_REMOVERS = words("rm rmdir mv unlink")
_LOOKERS = words("ls stat cat file find head")
_STOPPERS = words("kill pkill killall")  # these exit with 1 if the process is gone already
_NOT_PYTHON = words("bash sh make node git gcc curl")
_COMPLAINT = re.compile(
    r"^(?:[\w/.-]{0,40}sh: (?:-c: )?(?:(?:line )?\d{1,5}: )?)?"
    r"(?:[\w/.-]{0,200}/)?(?P<program>[\w.+-]{1,40}): (?P<words>.+)",
    re.MULTILINE,
)
_CANNOT = re.compile(
    r"not found|No such file|Permission denied|No module named|syntax error|can't open", re.I
)
_ERROR_LINE = re.compile(
    r"\berror\b(?!s)|\wError\b|\bfatal\b|\bERR!|^E: |not found|No such file|\bfailed\b|\bdenied\b"
    r"|Segmentation fault|\bpanic",
    re.IGNORECASE,
)
_SYNTAX_ERROR = re.compile(r"[\w/]{0,40}sh: .{0,20}syntax error", re.IGNORECASE)
_STILL_RUNNING = "has no new output after"


def command_failure(tool: Tool, console: Console, removed: Container[str]) -> Failure | None:
    """For a result that has an exit code or a notice of a time-out."""
    code, output = console.exit_code, console.output
    if tool.command in _CTRL_C or code in _INTERRUPTED:
        return None
    if console.timed_out or code == TIMED_OUT:
        sleeps = any(program.name == "sleep" for program in tool.programs)
        slow = _only(tool.programs if sleeps else main_programs(list(tool.programs)))
        return Failure(ToolFailure.TIMEOUT, "Timed out", transient=True, program=slow)
    if code == 0:
        return _hidden_crash(tool, output)
    if code == -1 and _STILL_RUNNING in output:
        return None
    last_programs = _could_set_exit_code(tool.programs)
    culprit, message = _culprit(last_programs, output)
    if _is_an_answer(tool, last_programs, culprit, console, removed):
        return None
    message = message or _error_line(output) or gist(console.notice)
    if culprit is None and code is not None and code < 0:  # a signal ended the whole shell
        culprit = _only(tool.programs)
    elif culprit is None and not _SYNTAX_ERROR.match(message):
        culprit = _only(main_programs(last_programs))
    transient = transient_kind(message, None) is not None
    return Failure(ToolFailure.EXCEPTION, message, transient, exit_code=code, program=culprit)


def failure_in_output(tool: Tool, output: str, removed: Container[str]) -> Failure | None:
    """For a terminal that gives no exit code: the shell's complaint, or a crash."""
    if tool.command in _CTRL_C:
        return None
    culprit, message = _culprit(tool.programs, output)
    if message.startswith("KeyboardInterrupt") or _expects_absence(culprit, message, removed):
        return None
    is_complaint = culprit is not None and _CANNOT.search(message) is not None
    if not is_complaint:
        if tool.output in (Output.CONTENT, Output.MATCHES):
            return None
        message = gist(output) if TRACEBACK in output else opening_error(output) or ""
        if message and tool.output is Output.TESTS and failing_tests(output):
            return None
    if not message or ran_tests(output):  # asked last, because it is slow
        return None
    culprit = culprit or _only(main_programs(list(tool.programs)))
    return Failure(ToolFailure.ERROR_PAYLOAD, message, program=culprit)


def removed_files(tool: Tool) -> Iterator[str]:
    for program in tool.programs:
        if program.name in _REMOVERS:
            yield from _file_names(program)


def _file_names(program: Program) -> Iterator[str]:
    paths = (word.strip("\"'") for word in program.arguments if not word.startswith("-"))
    return (path.rstrip("/").rpartition("/")[2] for path in paths)


def _only(programs: Sequence[Program]) -> Program | None:
    return programs[0] if len({program.name for program in programs}) == 1 else None


def _could_set_exit_code(programs: Sequence[Program]) -> list[Program]:
    """The shell reports only on the last `a && b` list, and there on the end of each pipe."""
    if any(program.name == "set" for program in programs):  # -e or pipefail
        return list(programs)
    found: list[Program] = []
    for program in reversed([p for p in programs if p.name not in ("done", "fi", "}", "esac")]):
        if found and program.then == ";":
            break
        if program.then != "|" or not found:
            found.append(program)
    return found[::-1]


def _culprit(suspects: Sequence[Program], output: str) -> tuple[Program | None, str]:
    """The program that the output itself blames, with the line that does."""
    by_name = {program.name.partition(" ")[0]: program for program in suspects}
    if "python" in by_name:
        by_name["python3"] = by_name["python"]
    named = output if any(f"{name}: " in output for name in by_name) else ""  # a quick first look
    complaints = (
        (by_name[match["program"]], match[0].strip())
        for match in _COMPLAINT.finditer(named, max(0, named.rfind(TRACEBACK)))
        if match["program"] in by_name and not match["words"].lower().startswith("warning")
    )
    if complaint := [*complaints][-1:]:
        return complaint[0]
    if TRACEBACK in output or EXCEPTION_LINE.match(output.rpartition("\n")[2]):
        runners = [p for p in suspects if p.runs_code and p.name not in _NOT_PYTHON]
        line = gist(output) if TRACEBACK in output else output.rpartition("\n")[2]
        return _only(runners), line
    return None, ""


def _is_an_answer(
    tool: Tool,
    last_programs: list[Program],
    culprit: Program | None,
    console: Console,
    removed: Container[str],
) -> bool:
    """Failing tests, a search with no match and a file that is gone all answer a question."""
    output, code = console.output, console.exit_code or 0
    if not 0 < code < TIMED_OUT:  # the program never ran, or was killed
        return False
    kinds = {program.output for program in last_programs} or {tool.output}
    if ran_tests(output) or (Output.TESTS in kinds and failing_tests(output)):
        return True
    if _expects_absence(culprit, output, removed):
        return True
    probes = [p for p in last_programs if p.output is Output.MATCHES or p.name in _STOPPERS]
    if culprit is not None:
        return culprit in probes and code == 1
    if probes and code in _NO_MATCH:
        others_ran = any(p.runs_code for p in last_programs if p not in probes)
        return not (others_ran and _ERROR_LINE.search(output))
    if any(p.name in _LOOKERS and "/dev/null" in p.arguments for p in last_programs[-1:]):
        return not _ERROR_LINE.search(output)  # it silenced the complaint that it expected
    is_test_script = Output.TESTS in kinds and code == 1
    return is_test_script and TRACEBACK not in output and not _CANNOT.search(output)


def _expects_absence(program: Program | None, message: str, removed: Container[str]) -> bool:
    """It planned for the failure with `||`, or missed a file that it meant to be gone."""
    if program is None:
        return False
    if program.then == "||":
        return True
    only_checks = program.name in _LOOKERS or program.name in ("rm", "rmdir")
    is_gone = only_checks and "No such file" in message
    return is_gone and any(name in removed for name in _file_names(program))


def _hidden_crash(tool: Tool, output: str) -> Failure | None:
    """In `python job.py | tail`, the exit code is that of tail, whatever became of the job."""
    piped = [p for p in tool.programs if p.then == "|" and p.runs_code]
    if not piped or TRACEBACK not in output or piped[-1].output is Output.TESTS:
        return None
    if not EXCEPTION_LINE.match(last_line := output.rpartition("\n")[2]):
        return None
    return Failure(ToolFailure.ERROR_PAYLOAD, last_line, program=_only(piped))


def _error_line(output: str) -> str:
    """The first of the last lines that speaks of an error, else the end of a short output."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return next(
        filter(_ERROR_LINE.search, lines[-LAST_LINES:]),
        lines[-1] if 0 < len(lines) <= SHORT_OUTPUT else "",
    )
