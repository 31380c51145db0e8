"""One page of the run list, without counting a long list to its end.

`page` is a number, or in the link to the next page also a key: `3:CURSOR`. A page found by key
costs the same at any depth, and repeats no run while newer ones arrive.
"""

import re
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import F, Q

from review_app.reviews.queue import NEEDS_REVIEW
from review_app.runs.ordering import Order
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.filtering.across_runs import Runs
from traces_app.models import Run
from traces_app.models.runs import SORT_KEYS

PAGE_SIZE = 50
MAX_COUNTED = 10_000

_NUMBER_AND_CURSOR = re.compile(r"([1-9][0-9]{0,8})(?::(.+))?", re.DOTALL)
# The counts and the page come from one query, because a filter can be slow.
# The array keeps the order of its rows only if no join or filter comes after the sort.
# A page number past the end gives the last page.
_COUNTS_AND_PAGE = f"""
    SELECT total, to_review, page, pks[(page - 1) * {PAGE_SIZE} + 1 : page * {PAGE_SIZE} + 1]
    FROM (
        SELECT count(*)::int AS total, count(*) FILTER (WHERE waits) AS to_review,
            array_agg(run) AS pks
        FROM ({{runs}}) AS in_order
    ) AS listed, least(%s, (total - 1) / {PAGE_SIZE} + 1) AS page
"""


@dataclass(frozen=True)
class Listed:
    page: "Page[Run]"
    next_page: str | None
    count: int
    to_review: int  # of those that were counted
    has_more: bool  # than were counted

    @property
    def is_long(self) -> bool:
        """Its totals are fetched afterwards. A page near its end has counted more than the rest."""
        return self.has_more or self.count > MAX_COUNTED


def page_of(runs: Runs, order: Order, asked: str) -> Listed:
    parts = _NUMBER_AND_CURSOR.fullmatch(asked)
    number = int(parts[1]) if parts else 1
    pks = _after(runs, order, parts[2]) if parts and parts[2] else []
    most = MAX_COUNTED if pks else max(MAX_COUNTED, number * PAGE_SIZE)
    rows = order.apply(runs).values(run=F("pk"), waits=Q(reviewed=False) & NEEDS_REVIEW)
    sql, parameters = sql_of(rows[: most + 1])
    ((total, to_review, *by_number),) = fetch(
        _COUNTS_AND_PAGE.format(runs=sql), [*parameters, number]
    )
    if not pks:
        number, pks = by_number[0], by_number[1] or []
    keyed = Run.objects.select_related("cause").annotate(key=SORT_KEYS[order.name])
    found = keyed.in_bulk(pks[:PAGE_SIZE])
    shown = [found[pk] for pk in pks if pk in found]
    # It only numbers the rows, and knows of one more if another page follows.
    paginator: Any = Paginator(range((number - 1) * PAGE_SIZE + len(pks)), PAGE_SIZE)
    page, next_page = Page(shown, number, paginator), None
    if shown and page.has_next():
        next_page = f"{number + 1}:{order.cursor(shown[-1].key, shown[-1].pk)}"
    return Listed(page, next_page, min(total, most), to_review, has_more=total > most)


def _after(runs: Runs, order: Order, cursor: str) -> list[int]:
    """A page and one more run. None follow a cursor that cannot be read."""
    place = order.read_cursor(cursor)
    following = order.after(runs, *place) if place else runs.none()
    return list(following.values_list("pk", flat=True)[: PAGE_SIZE + 1])
