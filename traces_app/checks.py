"""A check: a rule that a team wrote for its own agent. It is kept in the project settings."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from traces_app.patterns import PatternError, compile_typed

MAX_CHECKS = 200
MAX_QUESTION_LENGTH = 500
ANSWERS = ("yes", "no")


class CheckKind(StrEnum):
    REQUIRES = "requires"
    FORBIDS = "forbids"
    MUST_CALL = "must_call"
    ARGUMENT_IN_RANGE = "argument_in_range"
    ARGUMENT_MATCHES = "argument_matches"
    ARGUMENT_NEVER_MATCHES = "argument_never_matches"
    ANSWER_MATCHES = "answer_matches"
    ANSWER_NEVER_MATCHES = "answer_never_matches"
    MAX_STEPS = "max_steps"
    MAX_SECONDS = "max_seconds"
    MAX_TOKENS = "max_tokens"
    MAX_DOLLARS = "max_dollars"
    QUESTION = "question"


class KindDefinition(NamedTuple):
    title: str
    fields: tuple[str, ...]
    rule: str  # a sentence with the check's fields in braces


KINDS = {
    CheckKind.REQUIRES: KindDefinition(
        "One tool must work before another is called",
        ("tool", "before"),
        "{tool} must work before {before} is called.",
    ),
    CheckKind.FORBIDS: KindDefinition(
        "A tool must never be called", ("tool",), "{tool} must never be called."
    ),
    CheckKind.MUST_CALL: KindDefinition(
        "A tool must be called", ("tool",), "{tool} must be called."
    ),
    CheckKind.ARGUMENT_IN_RANGE: KindDefinition(
        "An argument must stay in a range",
        ("tool", "argument", "min", "max"),
        "In {tool}, {argument} must be {range}.",
    ),
    CheckKind.ARGUMENT_MATCHES: KindDefinition(
        "A whole argument must match a pattern",
        ("tool", "argument", "pattern"),
        "In {tool}, all of {argument} must match {pattern}",
    ),
    CheckKind.ARGUMENT_NEVER_MATCHES: KindDefinition(
        "An argument must not contain a pattern",
        ("tool", "argument", "pattern"),
        "In {tool}, {argument} must not contain {pattern}",
    ),
    CheckKind.ANSWER_MATCHES: KindDefinition(
        "The answer must contain a pattern", ("pattern",), "The answer must contain {pattern}"
    ),
    CheckKind.ANSWER_NEVER_MATCHES: KindDefinition(
        "The answer must not contain a pattern",
        ("pattern",),
        "The answer must not contain {pattern}",
    ),
    CheckKind.MAX_STEPS: KindDefinition(
        "At most so many steps", ("limit",), "The agent may take at most {limit} steps."
    ),
    CheckKind.MAX_SECONDS: KindDefinition(
        "At most so many seconds", ("limit",), "A run may take at most {limit} seconds."
    ),
    CheckKind.MAX_TOKENS: KindDefinition(
        "At most so many tokens", ("limit",), "A run may use at most {limit} tokens."
    ),
    CheckKind.MAX_DOLLARS: KindDefinition(
        "At most so many dollars", ("limit",), "A run may cost at most ${limit}."
    ),
    CheckKind.QUESTION: KindDefinition(
        "Ask the judge a question",
        ("question", "fails_if"),
        "{question} The answer must not be {fails_if}.",
    ),
}
RULE_FIELDS = tuple(dict.fromkeys(name for kind in KINDS.values() for name in kind.fields))


class BadCheckError(ValueError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field, self.problem = field, problem


@dataclass(frozen=True, slots=True)
class Check:
    """It validates itself, so that a form, the API and a restored export all refuse the same."""

    name: str  # unique in its project
    kind: CheckKind
    task_type: str | None = None  # None: all task types
    tool: str | None = None
    before: str | None = None
    argument: str | None = None  # dots lead into objects, as in "payment.amount"
    min: float | None = None
    max: float | None = None
    pattern: str | None = None
    limit: float | None = None
    question: str | None = None
    fails_if: str | None = None  # the answer that breaks the check
    # A question costs money, so it is asked only of runs that arrive after it was saved.
    asked_since: datetime | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.kind is CheckKind.QUESTION:
            object.__setattr__(self, "fails_if", self.fails_if or "yes")
            object.__setattr__(self, "asked_since", self.asked_since or datetime.now(UTC))
        used = KINDS[self.kind].fields
        for name in RULE_FIELDS:
            is_given = getattr(self, name) is not None
            if is_given and name not in used:
                raise BadCheckError(name, f"A {self.kind} check takes only: {', '.join(used)}.")
            if not is_given and name in used and name not in ("min", "max"):
                raise BadCheckError(name, "This kind of check needs it.")
        if self.question is not None and not 0 < len(self.question) <= MAX_QUESTION_LENGTH:
            raise BadCheckError("question", f"Write 1 to {MAX_QUESTION_LENGTH} characters.")
        if self.fails_if not in (None, *ANSWERS):
            raise BadCheckError("fails_if", "Give yes or no.")
        if "max" in used and self.min is None and self.max is None:
            raise BadCheckError("max", "Give a lowest value, a highest value, or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise BadCheckError("max", "The highest value is below the lowest.")
        if self.before is not None and self.before == self.tool:
            raise BadCheckError("before", "Name two different tools.")
        if self.pattern is not None:
            try:
                self.compiled_pattern()
            except PatternError as error:
                raise BadCheckError("pattern", str(error)) from error

    def compiled_pattern(self) -> Any:
        """An answer is prose, so its case is ignored. An argument's case counts."""
        return compile_typed(self.pattern or "", ignore_case=self.argument is None)

    @property
    def rule(self) -> str:
        """The check as a sentence."""
        bounds = (("at least", self.min), ("at most", self.max))
        return KINDS[self.kind].rule.format(
            tool=self.tool,
            before=self.before,
            argument=self.argument,
            pattern=self.pattern,
            question=self.question,
            fails_if=self.fails_if,
            limit=plain_number(self.limit or 0),
            range=" and ".join(f"{w} {plain_number(n)}" for w, n in bounds if n is not None),
        )

    def as_json(self) -> dict[str, Any]:
        """Only the fields that its kind uses."""
        rule = {name: getattr(self, name) for name in KINDS[self.kind].fields}
        return {"name": self.name, "kind": self.kind.value, "task_type": self.task_type, **rule}


def plain_number(value: float) -> str:
    return f"{value:,.12g}"
