"""Routes below a project."""

from django.urls import path

from review_app.causes import agreement_pages, list_api, list_pages, records_pages, similar_pages
from review_app.causes import api as views
from review_app.causes import pages as cause_pages

pages = [
    path("causes", cause_pages.causes, name="causes"),
    path("panels/suggestions", cause_pages.suggestions_panel, name="suggestions_panel"),
    path("panels/origins", cause_pages.origins_panel, name="origins_panel"),
    path("causes/notes", cause_pages.notes_page, name="cause_notes"),
    path("causes/notes/sort", cause_pages.sort_note, name="sort_note"),
    path("causes/agreement", agreement_pages.agreement_page, name="agreement"),
    path("causes/agreement/settle", agreement_pages.settle, name="settle"),
    path("causes/similar", similar_pages.groups, name="similar"),
    path("causes/similar/<str:trace_id>", similar_pages.alike, name="alike"),
    path("causes/similar/<str:trace_id>/offer", similar_pages.offer, name="alike_offer"),
    path("causes/similar/<str:trace_id>/confirm", similar_pages.confirm, name="alike_confirm"),
    path("causes/similar/<str:trace_id>/undo", similar_pages.undo, name="alike_undo"),
    path("causes/records", records_pages.records_page, name="records"),
    path("causes/records/mute", records_pages.mute, name="mute_finding"),
    path("causes/list", list_pages.cause_list, name="cause_list"),
    path("causes/list/add", list_pages.add, name="cause_add"),
    path("causes/list/<str:key>/edit", list_pages.edit, name="cause_edit"),
    path("causes/list/<str:key>/merge", list_pages.merge, name="cause_merge"),
    path("causes/list/<str:key>/archive", list_pages.archive, name="cause_archive"),
    path("causes/list/<str:key>/restore", list_pages.restore, name="cause_restore"),
]
api = [
    path("causes", list_api.CausesView.as_view(), name="api_causes"),
    path("causes/<str:key>", list_api.CauseView.as_view(), name="api_cause"),
    path("causes/<str:key>/merge", list_api.MergeView.as_view(), name="api_cause_merge"),
    path("metrics/causes", views.ReportView.as_view(), name="api_cause_costs"),
    path("metrics/agreement", views.AgreementView.as_view(), name="api_agreement"),
    path("notes", views.NotesView.as_view(), name="api_notes"),
    path("disagreements", views.DisagreementsView.as_view(), name="api_disagreements"),
    path("similar", views.GroupsView.as_view(), name="api_similar"),
    path("similar/undo", views.UndoView.as_view(), name="api_similar_undo"),
    path("runs/<str:trace_id>/similar", views.AlikeView.as_view(), name="api_alike"),
    path("runs/<str:trace_id>/reviews/sort", views.SortView.as_view(), name="api_sort_note"),
    path("runs/<str:trace_id>/reviews/final", views.FinalView.as_view(), name="api_final"),
]
