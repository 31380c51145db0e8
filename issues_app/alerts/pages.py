"""The Alerts, Monitors and Channels tabs."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from issues_app.alerts.access import require_installation_admin
from issues_app.alerts.forms import ChannelForm, MonitorForm
from issues_app.models import Delivery
from issues_app.monitors.adding import delete_monitor
from issues_app.monitors.listing import silence_of, task_types_of, thresholds_of
from issues_app.monitors.watcher import COSTLY
from issues_app.monitors.wording import headline, measure_of
from issues_app.notifying.announcing import queue_test
from issues_app.notifying.channels import channels_of
from traces_app.access.gates import Role, project_action, project_page
from traces_app.models import Project

_ALERTS_ON_A_PAGE = 50
_DELIVERIES_SHOWN = 20


@project_page(Role.VIEWER)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    firing_first = project.alerts.order_by(F("ended_at").desc(nulls_first=True), "-raised_at")
    page = Paginator(firing_first, _ALERTS_ON_A_PAGE).get_page(request.GET.get("page"))
    all_channels = channels_of(project)
    context = {
        "page": page,
        "alerts": [(alert, headline(alert)) for alert in page],
        "has_channels": bool(all_channels),
        "failing_channels": [channel for channel in all_channels if channel.error],
    }
    return render(request, "issues_app/alerts/alerts.html", context)


@project_page(Role.VIEWER)
def monitors(request: HttpRequest, project: Project) -> HttpResponse:
    form = MonitorForm(request.POST if request.method == "POST" else None)
    if form.is_bound and form.save(project):
        messages.success(request, "Added the threshold.")
        return redirect("monitors", project=project.name)
    context = {
        "form": form,
        "thresholds": thresholds_of(project),
        "silence": silence_of(project),
        "task_types": [(each, list(map(_name, each.metrics))) for each in task_types_of(project)],
    }
    return render(request, "issues_app/alerts/monitors.html", context)


@project_action(Role.REVIEWER)
def remove_monitor(request: HttpRequest, project: Project, number: int) -> HttpResponse:
    if monitor := project.monitors.filter(pk=number).first():
        delete_monitor(monitor)
    messages.success(request, "Deleted the threshold.")
    return redirect("monitors", project=project.name)


@project_page(Role.VIEWER, Role.ADMIN)
def channels(request: HttpRequest, project: Project) -> HttpResponse:
    form = ChannelForm(request.POST if request.method == "POST" else None)
    if form.is_bound:
        require_installation_admin(request)
        if form.save(project):
            messages.success(request, "Added the channel. Send a test to see that it works.")
            return redirect("channels", project=project.name)
    latest = Delivery.objects.filter(channel__project=project).select_related("channel")
    deliveries = list(latest[:_DELIVERIES_SHOWN])
    context = {
        "form": form,
        "channels": channels_of(project),
        "deliveries": deliveries,
        "is_sending": any(delivery.state == "waiting" for delivery in deliveries),
    }
    return render(request, "issues_app/alerts/channels.html", context)


@project_action(Role.ADMIN)
def try_channel(request: HttpRequest, project: Project, number: int) -> HttpResponse:
    queue_test(get_object_or_404(project.channels, pk=number))
    return redirect("channels", project=project.name)


@project_action(Role.ADMIN)
def remove_channel(request: HttpRequest, project: Project, number: int) -> HttpResponse:
    require_installation_admin(request)
    project.channels.filter(pk=number).delete()
    messages.success(request, "Removed the channel.")
    return redirect("channels", project=project.name)


def _name(metric: str) -> str:
    return "Costly runs" if metric == COSTLY else measure_of(metric).name
