"""What every tool shares: its caller, its arguments, and the limit on its answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta

from review_app.reader import Reader
from traces_app.access.roles import Role
from traces_app.filtering.names import FILTERS
from traces_app.filtering.selection import Selection
from traces_app.models import Project

Json = dict[str, Any]

MAX_ANSWER_BYTES = 24_000  # some assistants refuse or cut an answer of 25,000 characters
MAX_LIST_BYTES = 12_000

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Offset = Annotated[
    int, Meta(ge=0, le=1_000_000, description="To read on, pass the answer's `next_offset`.")
]
Limit = Annotated[int, Meta(ge=1, le=50, description="The most results to return.")]
Filters = Annotated[
    dict[str, str | int | bool | list[str]],
    Meta(
        description='Which runs count, such as {"task_type": "refund", "since": "7d"}. Common '
        "filters: since and until (a date, a time, or an age such as 24h), task_type, task_id, "
        "variant, model, environment, outcome (success, failure or unknown), needs_review (failed "
        "or suspect), issue (its number), tool, finding (such as loop or ignored_error). An "
        "unknown name is answered with the list of all filters."
    ),
]


class ToolError(Exception):
    """A mistake that the assistant can correct. The message says how."""


@dataclass(frozen=True)
class Caller:
    project: Project
    role: Role
    reader: Reader
    address: Callable[[str], str]  # makes a path into a full address

    def selection(self, filters: Filters) -> Selection:
        """A misspelt filter is refused: ignoring it would answer for all runs."""
        if unknown := sorted(filters.keys() - FILTERS.keys()):
            known = "\n".join(f"{name}: {meaning}" for name, meaning in FILTERS.items())
            raise ToolError(f"There is no filter {unknown[0][:80]!r}. These exist:\n{known}")
        return Selection.of(self.project, filters)


class Tool(msgspec.Struct, forbid_unknown_fields=True):
    """A subclass is one tool. Its fields are the arguments, and its docstring the description."""

    name: ClassVar[str]
    role: ClassVar[Role] = Role.VIEWER

    def answer(self, caller: Caller) -> Json | str:
        raise NotImplementedError

    @classmethod
    def definition(cls) -> Json:
        _, schemas = msgspec.json.schema_components([cls])
        schema = schemas[cls.__name__]
        return {
            "name": cls.name,
            "description": " ".join(cleandoc(cls.__doc__ or "").split()),
            "inputSchema": {key: schema[key] for key in schema.keys() - {"title", "description"}},
            "annotations": {
                "readOnlyHint": cls.role is Role.VIEWER,
                "destructiveHint": False,
                "openWorldHint": False,
            },
        }


def compact(value: Any) -> Any:
    """JSON's types, without the nulls and the long fractions that only cost an assistant tokens."""
    if isinstance(value, dict):
        return {key: compact(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [compact(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) and abs(value) < 1000 else value


def as_text(answer: Any) -> str:
    return msgspec.json.encode(compact(msgspec.to_builtins(answer))).decode()


def as_many_as_fit(rows: Iterable[Any], max_bytes: int = MAX_LIST_BYTES) -> list[Any]:
    """Always the first row, so that reading page after page gets to the end."""
    kept: list[Any] = []
    for row in rows:
        max_bytes -= len(as_text(row).encode()) + 1
        if max_bytes < 0 and kept:
            break
        kept.append(row)
    return kept


def page_of(rows: list[Any], offset: int, limit: int) -> Json:
    """`rows` start at the offset, and go on past the limit if there are more."""
    shown = as_many_as_fit(rows[:limit])
    return {
        "results": shown,
        "next_offset": offset + len(shown) if len(shown) < len(rows) else None,
    }


def pick(source: Any, *names: str) -> Json:
    return {name: getattr(source, name) for name in names}
