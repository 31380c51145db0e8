"""The forms for a threshold and for a channel."""

from typing import Any
from urllib.parse import parse_qs

from django import forms
from django.core.exceptions import ValidationError

from ingest.exporting.saved_monitors import MAX_MIN_RUNS, MAX_WINDOW_HOURS
from issues_app.monitors.adding import DEFAULT_MIN_RUNS, DEFAULT_WINDOW_HOURS, add_monitor
from issues_app.monitors.thresholds import METRICS
from issues_app.monitors.wording import measure_of
from issues_app.notifying.channels import MAX_NAME_LENGTH, URL_HELP, add_channel
from traces_app.models import Project


class MonitorForm(forms.Form):
    metric = forms.ChoiceField(choices=[(each, measure_of(each).name) for each in METRICS])
    side = forms.ChoiceField(label="Alert when it is", choices=[("min", "Below"), ("max", "Above")])
    bound = forms.FloatField(
        label="Threshold",
        min_value=0,
        help_text="A rate in percent, a cost in dollars, or a time in milliseconds.",
    )
    window_hours = forms.IntegerField(
        label="Over the last hours",
        min_value=1,
        max_value=MAX_WINDOW_HOURS,
        initial=DEFAULT_WINDOW_HOURS,
    )
    min_runs = forms.IntegerField(
        label="With at least this many runs",
        min_value=1,
        max_value=MAX_MIN_RUNS,
        initial=DEFAULT_MIN_RUNS,
    )
    filters = forms.CharField(
        required=False,
        help_text="Such as task_type=refund&environment=prod, or the address of a list of runs.",
    )

    def save(self, project: Project) -> bool:
        """Returns False if the form has errors to show."""
        if not self.is_valid():
            return False
        fields: dict[str, Any] = dict(self.cleaned_data)
        side, bound, query = fields.pop("side"), fields.pop("bound"), fields.pop("filters")
        fields[side] = bound if measure_of(fields["metric"]).smallest_amount else bound / 100
        filters = parse_qs(query.split("?", 1)[-1], keep_blank_values=True)
        for of_the_list in ("sort", "page", "after", "before"):
            filters.pop(of_the_list, None)
        try:
            add_monitor(project, filters, **fields)
        except ValidationError as error:
            for name, problems in error.message_dict.items():
                self.add_error("bound" if name == side else name, problems[0])
        return not self.errors


class ChannelForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)
    url = forms.CharField(
        label="URL",
        help_text=f"{URL_HELP} It is never shown again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def save(self, project: Project) -> bool:
        """Returns False if the form has errors to show."""
        try:
            if self.is_valid():
                add_channel(project, **self.cleaned_data)
        except ValidationError as error:
            self.add_error(None, error)
        return not self.errors
