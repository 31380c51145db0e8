"""The forms of the judge's settings page."""

from django import forms

from traces_app.judge_limits import MAX_CRITERIA_LENGTH, MAX_DAILY_RUNS, MAX_DAILY_TOKENS
from traces_app.models import JudgeSettings
from traces_app.text import LABEL_LENGTH


class JudgeForm(forms.Form):
    runs = forms.ChoiceField(
        label="Runs to send",
        choices={
            JudgeSettings.Runs.ON_REQUEST: "Only those that someone asks about",
            JudgeSettings.Runs.RANDOM: "A random share",
            JudgeSettings.Runs.RISKIEST: "The riskiest share",
        },
    )
    percent = forms.IntegerField(label="Share, in percent", min_value=1, max_value=100)
    daily_runs = forms.IntegerField(
        label="Most runs in a day", min_value=0, max_value=MAX_DAILY_RUNS
    )
    daily_tokens = forms.IntegerField(
        label="Most tokens in a day", min_value=0, max_value=MAX_DAILY_TOKENS
    )


class CriteriaForm(forms.Form):
    task_type = forms.CharField(
        max_length=LABEL_LENGTH,
        required=False,
        widget=forms.TextInput({"list": "task-types", "placeholder": "All task types"}),
    )
    text = forms.CharField(
        label="A run is a success if…",
        max_length=MAX_CRITERIA_LENGTH,
        widget=forms.Textarea({"rows": 2}),
    )
