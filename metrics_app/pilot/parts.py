"""What each run adds to each measure, in SQL, as the run was before anyone reviewed it.

Reviewers are served likely failures, so counting what they found would make the side that they
looked at seem worse. Only their grades of randomly drawn runs count.
"""

from typing import Any, Literal, NamedTuple

from django.db.models import Case, F, Func, Value, When
from django.db.models.functions import Cast

from metrics_app.pilot.measures import MEASURES
from traces_app.models.runs import CORRECTED_BY_REVIEWS, Run
from traces_app.vocabulary import RIGHT_STOPS

Basis = Literal["known", "sample", "stated", "reference", "rules"]
Key = tuple[str, Basis | None]

_RIGHT_STOPS = ", ".join(f"'{stop.value}'" for stop in sorted(RIGHT_STOPS))
_FRACTIONAL = ("step_efficiency", "cost", "duration_ms")
_LARGEST_LOGARITHM = 40  # far beyond any real amount, and its cube still fits a rollup


class Part(NamedTuple):
    """For tool success: 7 calls that worked, out of 8. Both are 0 for a run that does not count."""

    total: str
    size: str
    kind: Literal["yes_or_no", "fraction", "counts"]  # only counts have sizes above 1

    def powers(self, of_total: int, of_size: int) -> tuple[int, int]:
        """The lowest powers whose product is the same, so that no sum is added up twice."""
        if self.kind == "counts":
            return of_total, of_size
        if not of_total:
            return 0, min(of_size, 1)
        return (1 if self.kind == "yes_or_no" else of_total), 0


def _yes_or_no(is_yes: str, counts: str) -> Part:
    return Part(f"(({counts}) AND ({is_yes}))::int", f"({counts})::int", "yes_or_no")


def _fraction(value: str, counts: str) -> Part:
    return Part(f"CASE WHEN {counts} THEN {value} ELSE 0 END", f"({counts})::int", "fraction")


def _counts(total: str, size: str) -> Part:
    return Part(f"CASE WHEN {size} > 0 THEN {total} ELSE 0 END", size, "counts")


def _amount(column: str) -> Part:
    logarithm = f"ln(greatest({column}, 0) + {MEASURES[column].smallest_amount})"
    return _fraction(f"least({logarithm}, {_LARGEST_LOGARITHM})", f"{column} NOTNULL")


def _by_outcome(basis: Basis, outcome: str, stop: str, where: str) -> dict[Key, Part]:
    succeeded = f"{outcome} = 'success'"
    return {
        ("success", basis): _yes_or_no(succeeded, f"{where} AND {outcome} <> 'unknown'"),
        ("stop_correctness", basis): _yes_or_no(
            f"{stop} IN ({_RIGHT_STOPS})", f"{where} AND {stop} <> 'unknown'"
        ),
        ("step_efficiency", basis): _fraction(
            "least(minimum::float8 / nullif(agent_steps, 0), 1)",
            f"{where} AND {succeeded} AND agent_steps > 0 AND minimum NOTNULL",
        ),
    }


IS_STATED = "coalesce(was_outcome_basis <> 'inferred', false)"
# A measure with several bases uses one that both sides have.
PARTS: dict[Key, Part] = {
    **_by_outcome("known", "was_outcome", "was_stop", "true"),
    **_by_outcome("sample", "outcome", "stop", "coalesce(graded, false)"),
    **_by_outcome("stated", "was_outcome", "was_stop", IS_STATED),
    ("action_selection", "reference"): _counts(
        "was_choices_right", "was_choices_judged * has_reference::int"
    ),
    ("action_selection", "rules"): _counts(
        "was_choices_right", "was_choices_judged * (NOT has_reference)::int"
    ),
    ("argument_accuracy", None): _counts("was_arguments_right", "was_arguments_judged"),
    ("tool_success", None): _counts("was_calls_worked", "was_calls_judged"),
    ("silent_failures", None): _counts("was_silent_failures", "was_calls_judged"),
    ("loop_rate", None): _yes_or_no("was_has_loop", "was_has_loop NOTNULL"),
    ("recovery", None): _counts("was_episodes_recovered", "was_episodes"),
    ("suspect_rate", None): _yes_or_no("suspect_if_ungraded", "true"),
    ("cost", None): _amount("cost"),
    ("duration_ms", None): _amount("duration_ms"),
}
# Graded runs are few, so they are always read one by one.
SUMMED_PARTS = {key: part for key, part in PARTS.items() if key[1] != "sample"}


def before_review(column: str) -> Case:
    """A column of the run, as it would be if nobody had reviewed the run."""
    field: Any = Run._meta.get_field(column)
    stored = Func(F("before_review"), Value(column), arg_joiner=" ->> ", function="")
    return Case(
        When(before_review__isnull=False, then=Cast(stored, field)),
        default=F(column),
        output_field=field,
    )


# The columns that the parts read, besides `minimum` and those of the sample.
OWN_COLUMNS = ("agent_steps", "has_reference", "suspect_if_ungraded", "cost", "duration_ms")
UNREVIEWED = {f"was_{column}": before_review(column) for column in CORRECTED_BY_REVIEWS}


def is_count(metric: str) -> bool:
    return metric not in _FRACTIONAL


def product_sql(total: str, size: str, powers: tuple[int, int]) -> str:
    """A float holds the products of counts exactly, and adds faster than a bigint."""
    first, *others = [total] * powers[0] + [size] * powers[1]
    return " * ".join([f"({first})::float8", *others]) if others else first
