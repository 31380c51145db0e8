"""The Runs page's search box and its menu of filters. The shared filter bar shows their chips."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from review_app.runs.place import Place
from traces_app.entries.causes import project_causes
from traces_app.filtering.across_runs import COMPLEXITY_BANDS
from traces_app.filtering.fields import texts_of
from traces_app.filtering.names import ALL_OF
from traces_app.models import Opinion
from traces_app.vocabulary import FindingKind, Outcome, Stop, choices

_YES_NO = [("true", "Yes"), ("false", "No")]
_RUNS_LOOKED_AT = 500  # for the names of tools to offer


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    options: list[tuple[str, str]] | None = None  # a list to choose from; None for a text box
    hints: list[str] = field(default_factory=list)
    example: str = ""
    value: str = ""


def filter_menu(place: Place) -> dict[str, Any]:
    """The context of `runs/filters.html`."""
    causes = [(each.key, each.name) for each in project_causes(place.project) if not each.archived]
    latest = place.project.runs.values_list("tools", flat=True)[:_RUNS_LOOKED_AT]
    fields = [
        Field("outcome", "Outcome", choices(Outcome)),
        Field("finding", "Finding", choices(FindingKind)),
        Field("stop", "How it stopped", choices(Stop)),
        Field("cause", "Cause", causes),
        Field("reviewed", "Reviewed", _YES_NO),
        Field("has_loop", "Has a loop", _YES_NO),
        Field("sampled", "Drawn at random", _YES_NO),
        Field("tool", "Tool", hints=sorted({tool for tools in latest for tool in tools})),
        Field("complexity", "Complexity", hints=list(COMPLEXITY_BANDS)),
        Field("task_id", "Task id"),
        Field("attribute", "Attribute", example="key=value"),
    ]
    if Opinion.objects.filter(trace__project=place.project).exists():
        fields.insert(2, Field("opinion", "The judge's opinion", Opinion.Outcome.choices))
    in_menu = {each.name for each in fields}
    kept = [(name, value) for name, value in place.pairs() if name != "page"]
    return {
        "menu_fields": [row for each in fields for row in _rows(each, place)],
        "carried_by_menu": [(name, value) for name, value in kept if name not in in_menu],
        "carried_by_search": [(name, value) for name, value in kept if name != "q"],
    }


def _rows(blank: Field, place: Place) -> Iterator[Field]:
    """A control for each value that is applied, and an empty one where a value can be added."""
    values = texts_of(place.parameters.getlist(blank.name))
    joiner = "and" if blank.name in ALL_OF else "or"
    further = replace(blank, title=f"{joiner} {blank.title.lower()}")
    for index, value in enumerate(values):
        row = replace(further if index else blank, value=value)
        if row.options is not None and value not in dict(row.options):
            row = replace(row, options=[*row.options, (value, value)])
        yield row
    if not values:
        yield blank
    elif blank.name in ALL_OF:
        yield further
