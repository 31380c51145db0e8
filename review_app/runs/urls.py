"""Routes below a project."""

from django.urls import URLPattern, include, path

from review_app.runs import fragments, listing, saved_views, trials
from review_app.runs import pages as run_pages

_OF_A_RUN = [
    path("compare", run_pages.compare, name="run_compare"),
    path("waterfall", run_pages.waterfall, name="run_waterfall"),
    path("steps", fragments.steps, name="run_steps"),
    path("steps/<int:number>", fragments.step, name="run_step"),
    path("steps/<int:number>/<slug:part>.txt", fragments.step_text, name="run_step_text"),
    path("spans/<slug:span_id>", fragments.span, name="run_span"),
    path("spans/<slug:span_id>.json", fragments.span_json, name="run_span_json"),
    path("briefing", fragments.briefing, name="run_briefing"),
    path("search", fragments.search, name="run_search"),
    path("changes", fragments.changes, name="run_changes"),
]

pages = [
    path("runs", listing.runs, name="runs"),
    path("runs/matching-steps", listing.totals, name="run_totals"),
    path("runs/views", saved_views.save_view, name="save_view"),
    path("runs/views/<int:pk>/delete", saved_views.delete_view, name="delete_view"),
    path("runs/trials", trials.trials, name="trials"),
    path("runs/<str:trace_id>", run_pages.transcript, name="run"),
    path("runs/<str:trace_id>/", include(_OF_A_RUN)),
]
api: list[URLPattern] = []
