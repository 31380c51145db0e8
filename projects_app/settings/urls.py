"""The settings' routes. Those for members are in `projects_app.accounts`."""

from django.urls import path

from projects_app.settings import (
    judging,
    labels,
    manual_labels,
    prices,
    privacy,
    proposed_types,
    task_types,
)
from projects_app.settings.api import PrivacyView, SettingsView
from projects_app.settings.erasing import EraseView

pages = [
    path("settings", labels.labels, name="settings"),
    path("settings/manual-labels", manual_labels.clear, name="clear_manual_label"),
    path("settings/preview", labels.preview_labels, name="preview_labels"),
    path("settings/task-types", task_types.task_types, name="settings_task_types"),
    path("settings/task-types/edit", task_types.task_type, name="settings_task_type"),
    path("settings/task-types/undo", task_types.undo, name="undo_rename"),
    path("settings/task-types/discover", proposed_types.discover, name="discover_task_types"),
    path("settings/task-types/accept", proposed_types.accept, name="accept_task_types"),
    path("settings/task-types/accept/undo", proposed_types.undo, name="undo_accepted_types"),
    path("settings/judging", judging.judging, name="settings_judging"),
    path("settings/prices", prices.prices, name="settings_prices"),
    path("settings/privacy", privacy.privacy, name="settings_privacy"),
    path("settings/privacy/redaction", privacy.redaction, name="set_redaction"),
    path("settings/privacy/retention", privacy.retention, name="set_retention"),
    path("settings/privacy/erase", privacy.erasure, name="erase_runs"),
    path("settings/privacy/reviews", privacy.blind_reviews, name="set_blind_reviews"),
    path("settings/privacy/delete", privacy.delete, name="delete_project"),
]
api = [
    path("settings", SettingsView.as_view()),
    path("settings/privacy", PrivacyView.as_view()),
    path("erase", EraseView.as_view()),
    path("settings/manual-labels", manual_labels.ManualLabelsView.as_view()),
    path("task-types/discover", proposed_types.DiscoverView.as_view()),
    path("task-types/proposals", proposed_types.ProposalsView.as_view()),
    path("task-types/accept", proposed_types.AcceptView.as_view()),
    path("task-types/accepted", proposed_types.AcceptedView.as_view()),
    path("task-types/undo", proposed_types.UndoView.as_view()),
]
