"""What a shell command line does: which programs it runs, and whether they change anything."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from metrics_app.verdicts.shell_syntax import SimpleCommand, simple_commands
from metrics_app.verdicts.wording import words

MAX_NESTED_SHELLS = 3


class Output(Enum):
    """What a tool's result is, which decides what in it can be a sign of failure."""

    RESULT = auto()
    CONSOLE = auto()  # whatever a program printed
    TESTS = auto()  # the report of tests or a linter, in which "failed" is an answer
    MATCHES = auto()  # of a search or a comparison, in which "no match" is an answer
    CONTENT = auto()  # of a file, which may say anything


class Program(NamedTuple):
    name: str  # with its subcommand: "git status"
    arguments: list[str]
    writes: bool
    output: Output
    then: str = ";"  # the operator after it

    @property
    def compiles(self) -> bool:
        return self.name.partition(" ")[0] in _COMPILERS

    @property
    def runs_code(self) -> bool:
        """False only for programs that are known to do no more than read, copy or compile."""
        if self.output in (Output.MATCHES, Output.CONTENT):
            return False
        return self.name.partition(" ")[0] not in _RUNS_NO_CODE


_SHELL_TOOL = re.compile(
    r"(?:^|[^a-z])(?:bash|shell|sh|zsh|terminal|powershell|cmd|exec|execute|run|command)(?:$|[^a-z])"
    r"|(?:bash|shell|terminal|command)(?:tool)?$"
)
_ONLY_A_SHELL = re.compile("bash|shell|terminal|command")
COMMAND_KEYS = ("command", "cmd", "commands", "keystrokes", "command_line", "CommandLine")
_SHELLS = words("bash sh zsh")
_WRAPPERS = words("""
    sudo env time timeout nohup setsid stdbuf nice xargs npx uvx exec do then else elif if while
    until ! {
""")
_RUNNERS = words("uv poetry pipenv pdm hatch bundle")
_SHELL_CHORES = words("""
    cd pushd popd export unset source . set echo printf true : for done fi case esac } exit clear
    read wait disown break continue
""")
_FILE_CHORES = words("cp mv rm mkdir rmdir touch chmod chown ln tee")
_TESTERS = words("""
    pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest mypy pyright ruff flake8
    pylint eslint tsc
""")
_MATCHERS = words("grep egrep fgrep zgrep rg ag diff cmp test [ [[ which type command pgrep lsof")
_PRINTERS = words("""
    cat head tail less more sed awk jq nl cut sort uniq tr strings journalctl xxd od hexdump
""")
_READERS = words("""
    ls find fd tree pwd wc stat file du df ps date whoami id uname nproc free sleep md5sum
    sha256sum readlink realpath
""")
_NETWORK_READERS = words("curl ping dig")
_COMPILERS = words("gcc g++ cc clang clang++ javac rustc py_compile")
_RUNS_NO_CODE = _SHELL_CHORES | _FILE_CHORES | _READERS | _COMPILERS | words("git apply_patch")
_WITH_SUBCOMMANDS = words("""
    git npm pnpm yarn cargo go make docker kubectl pip pip3 mvn gradle gradlew dotnet terraform gh
""")
_TESTING_SUBCOMMANDS = words("test tests check lint vet clippy typecheck")
_READING_SUBCOMMANDS = words("status log logs show blame ps get describe list ls inspect plan view")
_CHANGING_FLAGS = {
    "sed": ("-i", "--in-place"),
    "find": ("-delete",),
    "curl": ("-d", "--data", "-F", "-T", "-XP", "-XD", "POST", "PUT", "PATCH", "DELETE"),
    "ruff": ("--fix", "format"),
    "eslint": ("--fix",),
}
_TEST_SCRIPT = re.compile(r"(?:\b|_|run)tests?(?:\b|_)")
_PROGRAM_NAME = re.compile(r"[\w.+:}\[-]{1,60}")


def command_of(tool: str, arguments: Any) -> str | None:
    """The command line, if this is a call of a shell tool."""
    name = tool.lower()
    if not is_shell(name):
        return None
    if isinstance(arguments, dict):
        command = next((arguments[key] for key in COMMAND_KEYS if key in arguments), None)
    else:
        is_broken_json = isinstance(arguments, str) and arguments.lstrip().startswith('{"')
        command = arguments if _ONLY_A_SHELL.search(name) and not is_broken_json else None
    if isinstance(command, list) and all(isinstance(part, str) for part in command):
        if len(command) == 3 and command[0].rpartition("/")[2] in _SHELLS:
            command = command[2]
        else:
            command = ("\n" if "commands" in arguments else " ").join(command)
    return command.strip() if isinstance(command, str) else None


@lru_cache(maxsize=4096)
def is_shell(name: str) -> bool:
    return _SHELL_TOOL.search(name) is not None


def programs_in(line: str, depth: int = 0) -> list[Program]:
    programs: list[Program] = []
    for command in simple_commands(line):
        name, *arguments = _without_wrappers(command.words) or [""]
        name = name.strip("\"'").rpartition("/")[2]
        if name in _SHELLS and arguments[:1] in (["-c"], ["-lc"]) and depth < MAX_NESTED_SHELLS:
            programs += programs_in("".join(arguments[1:2])[1:-1], depth + 1)
        elif _PROGRAM_NAME.fullmatch(name):
            programs.append(_program(name, arguments, command))
    return programs


def main_programs(programs: list[Program]) -> list[Program]:
    """Those that the line is there for: in `cd app && cp a.c b.c && gcc b.c`, only gcc."""
    ranks = [_rank(program) for program in programs]
    best = min(ranks, default=0)
    return [program for program, rank in zip(programs, ranks, strict=True) if rank == best]


def _rank(program: Program) -> int:
    if program.name == "sleep":
        return 3
    if program.name in _SHELL_CHORES:
        return 1 if program.writes else 4
    if program.name in _FILE_CHORES or (program.output is Output.CONTENT and program.writes):
        return 1
    only_looks = program.output in (Output.CONTENT, Output.MATCHES) or program.name in _READERS
    return 2 if only_looks else 0


def _program(name: str, arguments: list[str], command: SimpleCommand) -> Program:
    if name.startswith("python"):
        name = arguments[1] if len(arguments) > 1 and arguments[0] == "-m" else "python"
    saves = any(
        token in (">", ">>") and not target.startswith(("/dev/", "&"))
        for token, target in pairwise(arguments)
    )
    flags = _CHANGING_FLAGS.get(name, ())
    changes = saves or any(argument.startswith(flags) for argument in arguments)
    if name in _WITH_SUBCOMMANDS:
        verb = next((word for word in arguments if word.isalpha() and word != "run"), "")
        name, output = f"{name} {verb}".strip(), _subcommand_output(verb)
    else:
        output = _output(name, arguments)
    is_harmless = name in _READERS or name in _NETWORK_READERS or name in _SHELL_CHORES
    writes = changes or (output is Output.CONSOLE and not is_harmless)
    return Program(name, arguments, writes, output, command.then)


def _output(name: str, arguments: list[str]) -> Output:
    if name in _MATCHERS:
        return Output.MATCHES
    if name in _TESTERS or _is_test_script(name, arguments):
        return Output.TESTS
    return Output.CONTENT if name in _PRINTERS else Output.CONSOLE


def _subcommand_output(verb: str) -> Output:
    if verb in _TESTING_SUBCOMMANDS:
        return Output.TESTS
    if verb in ("grep", "diff"):
        return Output.MATCHES
    return Output.CONTENT if verb in _READING_SUBCOMMANDS else Output.CONSOLE


def _without_wrappers(tokens: list[str]) -> list[str]:
    """The command past `sudo`, `timeout 60`, `uv run`, `NAME=value` and the like."""
    for place, token in enumerate(tokens):
        runner = token in _RUNNERS and tokens[place + 1 : place + 2] in (["run"], ["exec"])
        option = place > 0 and (token == "run" or token[0] == "-" or token[0].isdigit())
        if not (runner or option or token in _WRAPPERS or "=" in token):
            return tokens[place:]
    return []


def _is_test_script(name: str, arguments: list[str]) -> bool:
    """A project's own script, such as `./run_tests.sh` or `python manage.py test`."""
    script = arguments[:2] if name in ("python", "node", *_SHELLS) else [name]
    return any(_TEST_SCRIPT.search(word[:200]) for word in script if " " not in word)
