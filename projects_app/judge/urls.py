"""The routes of the model judge, below a project."""

from django.urls import path

from projects_app.judge.api import JudgePreviewView, JudgeView, OpinionRequestView
from projects_app.judge.pages import ask_judge, judge_settings

pages = [
    path("settings/judge", judge_settings, name="settings_judge"),
    path("runs/<str:trace_id>/ask-judge", ask_judge, name="ask-judge"),
]
api = [
    path("settings/judge", JudgeView.as_view()),
    path("runs/<str:trace_id>/opinion", OpinionRequestView.as_view()),
    path("runs/<str:trace_id>/judge-prompt", JudgePreviewView.as_view()),
]
