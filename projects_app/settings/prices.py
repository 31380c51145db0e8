"""The page for a project's own model prices."""

from dataclasses import asdict, replace

from django import forms
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from projects_app.forms import posted
from projects_app.settings import bounds
from projects_app.settings.rows import Rows
from projects_app.settings.saving import save
from traces_app.access.gates import Role, project_page
from traces_app.models import Project
from traces_app.project_settings import Price
from traces_app.text import LABEL_LENGTH

_LISTED_MODELS = 30


def _price(label: str, required: bool = True) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=bounds.MAX_PRICE, required=required)


class PriceForm(forms.Form):
    model = forms.CharField(
        max_length=LABEL_LENGTH, widget=forms.TextInput({"list": "models", "class": "mono"})
    )
    input = _price("Input")
    output = _price("Output")
    cached_input = _price("Cached input", required=False)


@project_page(Role.VIEWER, write_role=Role.ADMIN)
def prices(request: HttpRequest, project: Project) -> HttpResponse:
    own = [{"model": model} | asdict(price) for model, price in project.settings.prices.items()]
    rows = Rows(PriceForm, posted(request), own, bounds.MAX_RULES)
    if request.method == "POST" and rows.is_valid() and rows.are_unique("model"):
        new = {row.pop("model"): Price(**row) for row in rows.cleaned_data}
        return save(request, project, lambda old: replace(old, prices=new), then="settings_prices")
    models = (
        project.runs.exclude(model=None)
        .values("model")
        .annotate(runs=Count("pk"), unpriced=Count("pk", filter=Q(cost=None)))
        .order_by("-unpriced", "-runs")
    )
    context = {"rows": rows, "models": models[:_LISTED_MODELS]}
    return render(request, "projects_app/settings/prices.html", context)
