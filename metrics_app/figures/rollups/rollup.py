"""One definition of some sums, from which both the stored rows and the live ones are computed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Generic

from django.db.models import BooleanField, Func, IntegerField, Q, QuerySet, TextField

from metrics_app.figures.adding import Shape, SumTable, adding_sql, grouped_sql, terms_of
from metrics_app.figures.rollups.coverage import ALL_LIVE, LABELS, Coverage, coverage_of
from metrics_app.models import RollupRow
from traces_app.database.raw_queries import Statement, fetch, sql_of
from traces_app.filtering.across_runs import Runs
from traces_app.filtering.selection import Selection

# The columns of a run that a rollup can read. A trigger marks the hour when one of them is
# updated, so a column that is added here needs a migration too. The risk must never be one.
WATCHED_COLUMNS = (
    *("first_trace_id", "occurred_at", "has_times", *LABELS, "task_id", "stated_complexity"),
    *("outcome", "outcome_basis", "stop", "suspect", "suspect_if_ungraded", "finding_kinds"),
    *("reviewed", "sampled", "cause_id", "origin_step", "before_review"),
    *("step_count", "agent_steps", "min_steps", "agents", "tools", "tools_offered"),
    *("has_reference", "has_loop", "escalated", "claimed_over_failure", "cost", "duration_ms"),
    *("tool_calls", "calls_judged", "calls_worked", "silent_failures", "missed_actions"),
    *("choices_judged", "choices_right", "arguments_judged", "arguments_right"),
    *("episodes", "episodes_recovered"),
    *("wasted_on_loops", "wasted_on_failures", "wasted_on_repeats"),
    *("trace_id", "trial", "interventions", "first_intervention"),
    *("input_tokens", "output_tokens", "scores"),
)
DIVIDING_LABELS = tuple(label for label in LABELS if label != "task_type")
_KEY_TYPES = {str: ("text", TextField), int: ("bigint", IntegerField), bool: ("bool", BooleanField)}


@dataclass(frozen=True)
class Rollup(Generic[Shape]):
    """List each one in `metrics_app.figures.rollups.listed`, and raise `ROLLUP_VERSION`."""

    JOINS_RUNS: ClassVar[bool] = False

    name: str
    shape: type[Shape]
    keys: Mapping[str, type] = field(default_factory=dict)  # to group by, besides labels and time
    annotations: Mapping[str, Any] = field(default_factory=dict)  # further columns of a run
    # SQL that reads `run`, and gives each of its rows to add up. By default that is the run itself.
    per_run: str = "SELECT"
    bin: str | None = None  # one more key, whose counts are stored together as a histogram

    def add_up(
        self,
        selection: Selection,
        *keys: str,
        where: str = "true",
        cuts: Collection[datetime] | None = None,
        **expressions: Any,
    ) -> SumTable[Shape]:
        """Grouped by these keys or labels, and then by these expressions over a run.

        `where` is SQL over the keys. For an expression over time, give the `cuts` at which its
        value changes. One that reads anything else that rollups lack is added up live.
        """
        known = {*LABELS, "has_times", *self.keys, *(() if cuts is None else ["occurred_at"])}
        stored, live = ALL_LIVE
        if (named := Q(*expressions.values()).referenced_base_fields) <= known:
            stored, live = self.coverage(selection, cuts or ())
        read = {*selection.filters, *keys, *named}
        parts = []
        if stored is not None:
            is_divided = any(label in read or label in where for label in DIVIDING_LABELS)
            rollup = self if is_divided else self.by_task_type
            parts.append(rollup.stored_sql(stored, keys, expressions, where))
        if live is not None:
            parts.append(self.live_sql(self.runs(selection, live), keys, expressions, where))
        return self.joined(parts, [*keys, *expressions], is_stored=live is None)

    @cached_property
    def by_task_type(self) -> "Rollup[Shape]":
        """The same sums over all `DIVIDING_LABELS`: far fewer rows, which serve most pages."""
        return replace(self, name=f"{self.name} by task type")

    def coverage(self, selection: Selection, cuts: Collection[datetime]) -> Coverage:
        return coverage_of(selection, cuts)

    def runs(self, selection: Selection, only: Q) -> Runs:
        return selection.runs.filter(only)

    def joined(
        self, parts: Sequence[Statement], names: Sequence[str], *, is_stored: bool
    ) -> SumTable[Shape]:
        """Adds the stored sums to the live ones. `names` are the keys of both."""
        union = " UNION ALL ".join(f"({sql})" for sql, _ in parts)
        totals = [f"{term.aggregate}(sum_{n})" for n, term in enumerate(terms_of(self.shape))]
        values = [value for _, of_part in parts for value in of_part]
        sql = grouped_sql(f"({union}) AS parts", names, totals)
        found = fetch(sql, values, joins_runs=self.JOINS_RUNS and not is_stored)
        return SumTable.of(self.shape, found, len(names))

    def live_sql(
        self, runs: Runs, keys: Sequence[str], expressions: Mapping[str, Any], where: str = "true"
    ) -> Statement:
        rows, values = self.rows_sql(runs, expressions)
        return adding_sql(self.shape, f"{rows} WHERE {where}", [*keys, *expressions]), values

    def rows_sql(self, runs: Runs, expressions: Mapping[str, Any]) -> Statement:
        """A lateral join reads steps by their run's key, whatever PostgreSQL's statistics say."""
        annotated = runs.order_by().annotate(**self.annotations, **expressions)
        sql, values = sql_of(annotated.values(*self._columns, *self.annotations, *expressions))
        return f"SELECT * FROM ({sql}) AS run, LATERAL ({self.per_run}) AS part", values

    @cached_property
    def _columns(self) -> list[str]:
        """The watched columns that its SQL names. Django is slow to write out all of them."""
        terms = chain(self.shape.CONDITION_COLUMNS, *terms_of(self.shape))
        sql = " ".join([*LABELS, "has_times", *self.keys, self.bin or "", self.per_run, *terms])
        named = set(re.findall(r"\w+", sql))
        return [column for column in WATCHED_COLUMNS if column in named]

    def stored_sql(
        self,
        rows: QuerySet[RollupRow],
        keys: Sequence[str],
        expressions: Mapping[str, Any],
        where: str = "true",
    ) -> Statement:
        """Gives the same columns as `live_sql`."""
        own_keys = {name: _stored_key(n, kind) for n, (name, kind) in enumerate(self.keys.items())}
        annotated = rows.filter(rollup=self.name).annotate(**own_keys, **expressions)
        columns = (*LABELS, "has_times", "sums", "bins", *own_keys, *expressions)
        sql, values = sql_of(annotated.values(*columns))
        totals = [
            f"{term.aggregate}(sums[{n + 1}]) AS sum_{n}"
            for n, term in enumerate(terms_of(self.shape))
        ]
        if self.bin:
            # The offset has the keys read once for each row, instead of once for each bin.
            unpacked = f"unnest(bins) AS {self.bin}, unnest(sums) AS n"
            sql = f"SELECT *, {unpacked} FROM ({sql} OFFSET 0) AS packed"
            totals = ["sum(n) AS sum_0"]
        source = f"({sql}) AS stored WHERE {where}"
        return grouped_sql(source, [*keys, *expressions], totals), values


def _stored_key(place: int, kind: type) -> Func:
    sql_type, output_field = _KEY_TYPES[kind]
    template = f"%(expressions)s[{place + 1}]::{sql_type}"
    return Func("keys", template=template, output_field=output_field())
