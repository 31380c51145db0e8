"""A list of small forms, whose rows the user can add, reorder and remove."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict


class Rows:
    """Every row uses the same field names, so the order on the page is the order posted."""

    def __init__(
        self,
        form_class: type[forms.Form],
        data: QueryDict | None,
        initial: Iterable[dict[str, Any]],
        limit: int,
    ) -> None:
        self.limit = limit
        self.blank = _row(form_class)
        if data is None:
            self.forms = [_row(form_class, initial=values) for values in initial]
            return
        names = list(self.blank.fields)
        posted = zip(*(data.getlist(name) for name in names), strict=False)
        rows = (_row(form_class, data=dict(zip(names, each, strict=True))) for each in posted)
        self.forms = [row for row in rows if row.has_changed()]

    @property
    def is_too_long(self) -> bool:
        return len(self.forms) > self.limit

    def is_valid(self) -> bool:
        return not self.is_too_long and all(row.is_valid() for row in self.forms)

    def are_unique(self, name: str) -> bool:
        """Whether no two rows have the same value in this field. Call `is_valid` first."""
        counts = Counter(row[name] for row in self.cleaned_data)
        for row in self.forms:
            if counts[row.cleaned_data[name]] > 1:
                row.add_error(name, f"This {str(row[name].label).lower()} is listed twice.")
        return self.is_valid()

    @property
    def cleaned_data(self) -> list[dict[str, Any]]:
        return [row.cleaned_data for row in self.forms]


def _row(form_class: type[forms.Form], **options: Any) -> forms.Form:
    form = form_class(auto_id=False, use_required_attribute=False, **options)
    for field in form:
        field.field.widget.attrs["aria-label"] = field.label
    return form
