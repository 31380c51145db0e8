"""Computes many sums in one query. They can be regrouped in Python without another query."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import islice
from operator import add
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from django.db.models import QuerySet

from metrics_app.figures.sample import Sample
from metrics_app.statistics.rates import Clusters
from traces_app.database.raw_queries import fetch, sql_of

Key = tuple[Any, ...]


class _Term(NamedTuple):
    value: str
    where: str = "true"
    aggregate: str = "sum"


def counted(where: str = "true") -> Any:
    return field(metadata={"terms": [_Term("1", where)]})


def summed(value: str, where: str = "true") -> Any:
    """Whole numbers only: a sum of fractions would depend on the order of the rows."""
    return field(metadata={"terms": [_Term(value, where)]})


def clustered(hits: str, trials: str, where: str = "true") -> Any:
    """Each row is a cluster of trials."""
    # A float holds these whole numbers exactly, and adds faster than a bigint.
    products = [f"{a}::float8 * {b}" for a, b in ((hits, hits), (hits, trials), (trials, trials))]
    values = [f"least({trials}, 1)", hits, trials, *products]
    return field(metadata={"terms": [_Term(value, where) for value in values]})


def extreme(aggregate: Literal["min", "max"], value: str) -> Any:
    """A table that holds one cannot be regrouped."""
    return field(metadata={"terms": [_Term(value, aggregate=aggregate)]})


class Sums:
    """Base for a dataclass whose fields are `counted`, `summed` or `clustered`.

    Their `where` may read only `CONDITION_COLUMNS`. Rows are grouped by those columns first, so
    that each condition is tested once per group instead of once per row.
    """

    __slots__ = ()
    CONDITION_COLUMNS: ClassVar[tuple[str, ...]] = ()


Shape = TypeVar("Shape", bound=Sums)


@dataclass(frozen=True)
class SumTable(Generic[Shape]):
    shape: type[Shape]
    rows: dict[Key, list[int]]
    samples: dict[Key, Sample] = field(default_factory=dict)  # for a shape that has a `sample`

    @classmethod
    def of(cls, shape: type[Shape], found: Iterable[Any], keys: int) -> "SumTable[Shape]":
        """From the rows of a query, which start with this many keys."""
        return cls(shape, {row[:keys]: [int(n or 0) for n in row[keys:]] for row in found})

    def plus(self, rows: Iterable[tuple[Key, Sequence[int]]]) -> "SumTable[Shape]":
        """With the sums of further runs, whose keys may repeat."""
        added = dict(self.rows)
        for key, sums in rows:
            added[key] = list(map(add, added[key], sums) if key in added else sums)
        return replace(self, rows=added)

    def only(self, keeps: Callable[..., Any]) -> "SumTable[Shape]":
        """`keeps` takes the parts of a key."""
        return replace(self, rows={key: sums for key, sums in self.rows.items() if keeps(*key)})

    def total(self) -> Shape:
        return self._add(self.rows)

    def by(self, regroup: Callable[..., Hashable] = lambda key: key) -> dict[Any, Shape]:
        """Regroups the sums. `regroup` takes the parts of the old key and returns the new key."""
        groups = defaultdict(list)
        for key in self.rows:
            groups[regroup(*key)].append(key)
        return {key: self._add(old_keys) for key, old_keys in groups.items()}

    @cached_property
    def _widths(self) -> list[int]:
        return [len(terms) for terms in _terms_by_field(self.shape)]

    def _add(self, keys: Collection[Key]) -> Shape:
        widths = self._widths
        rows = [self.rows[key] for key in keys] or [[0] * sum(widths)]
        sums = map(sum, zip(*rows, strict=True)) if len(rows) > 1 else iter(rows[0])
        values = [next(sums) if n == 1 else Clusters(*islice(sums, n)) for n in widths]
        samples = [self.samples[key] for key in keys if key in self.samples]
        return self.shape(*values, **({"sample": Sample.joined(samples)} if samples else {}))


def add_up(
    shape: type[Shape], rows: QuerySet[Any], *keys: str, joins_runs: bool = False
) -> SumTable[Shape]:
    """Sum the queryset's columns as `shape` says, for each value of the `keys` columns.

    Pass `joins_runs` for rows that come from `with_their_tasks`; `fetch` says why.
    """
    source, parameters = sql_of(rows.order_by())
    found = fetch(adding_sql(shape, source, keys), parameters, joins_runs=joins_runs)
    return SumTable.of(shape, found, len(keys))


def adding_sql(shape: type[Sums], source: str, keys: Sequence[str]) -> str:
    """Its columns are the keys, and then `sum_0`, `sum_1` and so on."""
    terms = terms_of(shape)
    parts = {f"{term.aggregate}({term.value})": f"part_{n}" for n, term in enumerate(terms)}
    subtotals = grouped_sql(
        f"({source}) AS source",
        list(dict.fromkeys([*keys, *shape.CONDITION_COLUMNS])),
        [f"{subtotal} AS {part}" for subtotal, part in parts.items()],
    )
    totals = [
        f"{aggregate}({parts[f'{aggregate}({value})']}) FILTER (WHERE {where}) AS sum_{n}"
        for n, (value, where, aggregate) in enumerate(terms)
    ]
    return grouped_sql(f"({subtotals}) AS parts", keys, totals)


def grouped_sql(source: str, keys: Sequence[str], sums: Sequence[str]) -> str:
    return f"SELECT {', '.join([*keys, *sums])} FROM {source} GROUP BY {', '.join(keys) or '()'}"


def terms_of(shape: type[Sums]) -> list[_Term]:
    return [term for terms in _terms_by_field(shape) for term in terms]


def _terms_by_field(shape: Any) -> list[list[_Term]]:
    return [each.metadata["terms"] for each in fields(shape) if each.metadata]


@dataclass(frozen=True, slots=True)
class Counted(Sums):
    rows: int = counted()
