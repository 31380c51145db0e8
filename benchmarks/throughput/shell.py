"""The shell commands of a simulated coding agent, and what they print."""

from random import Random

from benchmarks.throughput.words import some_words


def command_and_output(rng: Random) -> tuple[str, str]:
    """About 2,000 characters of output on average."""
    return rng.choice((_read, _read, _search, _edit, _test))(rng)


def _read(rng: Random) -> tuple[str, str]:
    first, count = rng.randint(1, 400), rng.randint(20, 140)
    return f"sed -n '{first},{first + count}p' {_path(rng)}", _code(rng, count)


def _search(rng: Random) -> tuple[str, str]:
    hits = (f"{_path(rng)}:{rng.randint(1, 900)}:{_line(rng)}" for _ in range(rng.randint(1, 40)))
    return f'cd /repo && grep -rn "{_name(rng)}" src | head -40', "\n".join(hits)


def _edit(rng: Random) -> tuple[str, str]:
    return f"cat > {_path(rng)} <<'EOF'\n{_code(rng, rng.randint(5, 50))}\nEOF", ""


def _test(rng: Random) -> tuple[str, str]:
    file, count = f"tests/test_{_name(rng)}.py", rng.randint(5, 60)
    lines = [f"{file}::test_{_name(rng)} PASSED" for _ in range(count)]
    summary = f"{count} passed"
    if rng.random() < 0.3:
        lines += [_code(rng, 20), f"FAILED {file}::test_{_name(rng)} - AssertionError"]
        summary = f"1 failed, {summary}"
    lines.append(f"===== {summary} in {rng.uniform(0.1, 30):.2f}s =====")
    return f"python -m pytest -v {file} 2>&1 | tail -100", "\n".join(lines)


def _code(rng: Random, lines: int) -> str:
    return "\n".join(_line(rng) for _ in range(lines))


def _line(rng: Random) -> str:
    form = rng.choice(("def {}(self, {}):", "{} = self.{}()", "if {} is not {}:", "return {}[{}]"))
    return "    " * rng.randint(0, 3) + form.format(_name(rng), _name(rng))


def _path(rng: Random) -> str:
    return f"src/{some_words(rng, 1, 3, '/')}.py"


def _name(rng: Random) -> str:
    return some_words(rng, 1, 3, "_")
