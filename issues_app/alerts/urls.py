"""The routes of alerts, monitors and channels, below a project."""

from django.urls import path

from issues_app.alerts import api as api_views
from issues_app.alerts import pages as views

pages = [
    path("issues/alerts", views.alerts, name="alerts"),
    path("issues/monitors", views.monitors, name="monitors"),
    path("issues/monitors/<int:number>/delete", views.remove_monitor, name="delete_monitor"),
    path("issues/channels", views.channels, name="channels"),
    path("issues/channels/<int:number>/test", views.try_channel, name="test_channel"),
    path("issues/channels/<int:number>/delete", views.remove_channel, name="delete_channel"),
]
api = [
    path("alerts", api_views.AlertsView.as_view()),
    path("monitors", api_views.MonitorsView.as_view()),
    path("monitors/<int:number>", api_views.MonitorView.as_view()),
    path("channels", api_views.ChannelsView.as_view()),
    path("channels/<int:number>", api_views.ChannelView.as_view()),
    path("channels/<int:number>/test", api_views.ChannelTestView.as_view()),
    path("deliveries", api_views.DeliveriesView.as_view()),
]
