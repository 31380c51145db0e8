"""The form for one check."""

from typing import Any

from django import forms

from traces_app.checks import (
    ANSWERS,
    KINDS,
    MAX_QUESTION_LENGTH,
    RULE_FIELDS,
    BadCheckError,
    Check,
    CheckKind,
)
from traces_app.patterns import MAX_PATTERN_LENGTH
from traces_app.text import LABEL_LENGTH


def _name_field(label: str, help_text: str = "", **attributes: str) -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=help_text,
        max_length=LABEL_LENGTH,
        required=False,
        empty_value=None,
        widget=forms.TextInput(attributes | {"autocomplete": "off"}),
    )


class CheckForm(forms.Form):
    """Once it is valid, `check` is what it describes."""

    kind = forms.ChoiceField(label="Rule", choices=[(kind, KINDS[kind].title) for kind in KINDS])
    tool = _name_field("Tool", "For one program of a shell, write bash:git.", list="tools")
    before = _name_field("Must work before this tool is called", list="tools")
    argument = _name_field("Argument", "Dots lead into objects, as in payment.amount.")
    min = forms.FloatField(label="Lowest value", required=False)
    max = forms.FloatField(label="Highest value", required=False)
    pattern = forms.CharField(
        help_text="Plain words, or a regular expression (RE2) such as refund|voucher.",
        max_length=MAX_PATTERN_LENGTH,
        required=False,
        empty_value=None,
        strip=False,
        widget=forms.TextInput({"class": "mono", "autocomplete": "off"}),
    )
    limit = forms.FloatField(min_value=0, required=False)
    question = forms.CharField(
        help_text="A yes-or-no question, such as: Did it promise a refund before it checked?",
        max_length=MAX_QUESTION_LENGTH,
        required=False,
        empty_value=None,
        widget=forms.Textarea({"rows": 3}),
    )
    fails_if = forms.ChoiceField(
        label="The answer that breaks the check",
        choices=[(answer, answer.capitalize()) for answer in ANSWERS],
        required=False,
    )
    task_type = _name_field("Task type", list="task-types", placeholder="All task types")
    name = _name_field("Name", "Shown on each run that breaks it.", placeholder="The rule itself")

    check: Check

    def clean(self) -> None:
        if "kind" not in self.cleaned_data:
            return
        kind = CheckKind(self.cleaned_data["kind"])
        used = KINDS[kind].fields
        for hidden in set(RULE_FIELDS) - set(used):
            self.errors.pop(hidden, None)
        if self.errors:
            return
        given = {field: self.cleaned_data[field] for field in ("task_type", *used)}
        try:
            name = (
                self.cleaned_data["name"] or given.get("question") or Check("", kind, **given).rule
            )
            self.check = Check(name[:LABEL_LENGTH].replace("\r\n", " ").strip(), kind, **given)
        except BadCheckError as error:
            self.add_error(error.field, error.problem)

    def fields_with_kinds(self) -> list[tuple[Any, list[CheckKind]]]:
        """Each field, with the kinds that show it. A field that is always shown has none."""
        return [(f, [kind for kind in KINDS if f.name in KINDS[kind].fields]) for f in self]
