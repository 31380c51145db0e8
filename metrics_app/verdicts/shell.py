"""Reads a shell command far enough to name its program and say whether it changes anything."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from metrics_app.verdicts.wording import words

COMMAND_READ = 2_000  # characters; what follows is a file's body, not more commands


class Output(Enum):
    """What a tool's result is, which decides what in it can be a sign of failure."""

    RESULT = auto()
    CONSOLE = auto()  # whatever a program printed
    VERDICT = auto()  # of tests, a search or a comparison: "failed" and "no match" are answers
    CONTENT = auto()  # of a file, which may say anything


class Program(NamedTuple):
    name: str
    writes: bool
    output: Output


_SHELL_TOOL = re.compile(
    r"(?:^|[^a-z])(?:bash|shell|sh|zsh|terminal|powershell|cmd|exec|execute|run|command)(?:$|[^a-z])"
    r"|(?:bash|shell|terminal|command)(?:tool)?$"
)
_ONLY_A_SHELL = re.compile("bash|shell|terminal|command")
_SHELLS = words("bash sh zsh")
_WRAPPERS = words("sudo env time timeout nohup nice xargs npx uvx exec do then else if while")
_RUNNERS = words("uv poetry pipenv pdm hatch bundle")
_SCENERY = words("cd pushd popd export source . set echo printf true for done fi")
_VERDICTS = words("""
    pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest mypy pyright ruff flake8
    pylint eslint tsc grep egrep rg ag diff cmp test [ which pgrep
""")
_CONTENT = words("cat head tail less more sed awk jq nl cut sort uniq tr strings journalctl")
_READS = words("ls find fd tree pwd wc stat file du df ps date whoami uname sleep curl ping dig")
_WITH_SUBCOMMANDS = words("""
    git npm pnpm yarn cargo go make docker kubectl pip mvn gradle gradlew dotnet terraform gh
""")
_TESTING_SUBCOMMANDS = words("test tests check lint vet clippy typecheck grep diff")
_READING_SUBCOMMANDS = words("status log logs show blame ps get describe list ls inspect plan view")
_TOKEN = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;|&<>()"'])+|\d?>>?&?|<<|&&|\|\||[;|\n]""")
_SEPARATORS = frozenset({"&&", "||", ";", "|", "\n"})
_CHANGING_FLAGS = {
    "sed": ("-i", "--in-place"),
    "find": ("-delete",),
    "curl": ("-d", "--data", "-F", "-T", "-XP", "-XD", "POST", "PUT", "PATCH", "DELETE"),
    "ruff": ("--fix", "format"),
    "eslint": ("--fix",),
}


def command_of(tool: str, arguments: Any) -> str | None:
    """The command line, if this is a call of a shell tool."""
    name = tool.lower()
    if not _is_shell(name):
        return None
    if isinstance(arguments, dict):
        command = arguments.get("command") or arguments.get("cmd") or arguments.get("commands")
    else:
        command = arguments if _ONLY_A_SHELL.search(name) else None
    if isinstance(command, list) and all(isinstance(part, str) for part in command):
        if len(command) == 3 and command[0].rpartition("/")[2] in _SHELLS:
            command = command[2]
        else:
            command = ("\n" if "commands" in arguments else " ").join(command)
    return command[:COMMAND_READ].strip() if isinstance(command, str) else None


@lru_cache(maxsize=4096)
def _is_shell(name: str) -> bool:
    return _SHELL_TOOL.search(name) is not None


def read_command(command: str) -> Program:
    """The program that the line is there for, and whether any part of the line writes."""
    programs = [program for part in _simple_commands(command) if (program := _program(part))]
    if not programs:
        return Program("shell", False, Output.CONSOLE)
    main = min(programs, key=_standing)
    return main._replace(writes=any(program.writes for program in programs))


def _standing(program: Program) -> int:
    if program.name in _SCENERY and not program.writes:
        return 2
    return 1 if program.name == "sleep" else 0


def _simple_commands(command: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(command):
        if token == "\n" and "<<" in parts[-1]:
            break
        if token in _SEPARATORS:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _program(tokens: list[str]) -> Program | None:
    rest = _unwrapped(tokens)
    if not rest or rest[0].startswith("#"):
        return None
    name, arguments = rest[0].strip("\"'").rpartition("/")[2], rest[1:]
    if name in _SHELLS and len(arguments) > 1 and arguments[0] in ("-c", "-lc"):
        return read_command(arguments[1][1:-1])
    if name.startswith("python"):
        name = arguments[1] if len(arguments) > 1 and arguments[0] == "-m" else "python"
    saves = any(
        token in (">", ">>") and not target.startswith(("/dev/", "&"))
        for token, target in pairwise(arguments)
    )
    flags = _CHANGING_FLAGS.get(name, ())
    changes = saves or any(argument.startswith(flags) for argument in arguments)
    if name in _WITH_SUBCOMMANDS:
        return _subcommand(name, arguments, changes)
    if name in _VERDICTS or _runs_tests(name, arguments):
        return Program(name, changes, Output.VERDICT)
    if name in _CONTENT:
        return Program(name, changes, Output.CONTENT)
    return Program(name, changes or not (name in _READS or name in _SCENERY), Output.CONSOLE)


def _unwrapped(tokens: list[str]) -> list[str]:
    """The command past `sudo`, `timeout 60`, `uv run`, `NAME=value` and the like."""
    for place, token in enumerate(tokens):
        runner = token in _RUNNERS and tokens[place + 1 : place + 2] in (["run"], ["exec"])
        option = place > 0 and (token == "run" or token[0] == "-" or token[0].isdigit())
        if not (runner or option or token in _WRAPPERS or "=" in token):
            return tokens[place:]
    return []


def _runs_tests(name: str, arguments: list[str]) -> bool:
    """A project's own script, such as `./run_tests.sh` or `python manage.py test`."""
    script = arguments[:2] if name in ("python", "node", *_SHELLS) else [name]
    return any(
        re.search(r"(?:\b|_|run)tests?(?:\b|_)", word[:200]) for word in script if " " not in word
    )


def _subcommand(name: str, arguments: list[str], changes: bool) -> Program:
    verb = next((word for word in arguments if word.isalpha() and word != "run"), "")
    name = f"{name} {verb}".strip()
    if verb in _TESTING_SUBCOMMANDS:
        return Program(name, changes, Output.VERDICT)
    if verb in _READING_SUBCOMMANDS:
        return Program(name, changes, Output.CONTENT)
    return Program(name, True, Output.CONSOLE)
