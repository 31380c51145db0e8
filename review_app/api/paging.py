"""Pages of runs that neither repeat nor skip one while newer runs arrive.

DRF's `CursorPagination` cannot do this. Its cursor holds one sort key and an offset of at most
1,000, so it never gets past more runs with the same key: one outcome, say, or one import's time.
It also has no `page` parameter. The cursor here holds the key and the primary key.
"""

from typing import Any

from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.utils.urls import remove_query_param, replace_query_param

from review_app.runs.ordering import DEFAULT_SORT, SORTS, Order
from traces_app.models.runs import SORT_KEYS
from traces_app.web.api import Pages


class RunPages(Pages):
    """Returns primary keys in the order of `sort`. `next` continues after the last one."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        sort = request.query_params.get("sort") or DEFAULT_SORT
        if sort not in SORTS:
            raise exceptions.ParseError(f"sort: Choose one of {', '.join(SORTS)}.")
        order = Order.named(sort)
        if "after" not in request.query_params:
            runs = order.apply(queryset)
        elif place := order.read_cursor(request.query_params["after"]):
            runs = order.after(queryset, *place)
        else:
            raise exceptions.ParseError("after: Use the previous page's `next` link unchanged.")
        page = super().paginate_queryset(runs.values_list(SORT_KEYS[order.name], "pk"), request)
        if self.next:
            cursor = order.cursor(*page[-1])
            self.next = replace_query_param(remove_query_param(self.next, "page"), "after", cursor)
        return [pk for _, pk in page]
