"""The API for alerts, monitors and channels."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from issues_app.alerts.access import require_installation_admin
from issues_app.alerts.serializers import (
    AlertQuerySerializer,
    AlertSerializer,
    ChannelSerializer,
    DeliverySerializer,
    MonitorSerializer,
    NewMonitorSerializer,
)
from issues_app.models import Delivery
from issues_app.monitors.adding import add_monitor, delete_monitor
from issues_app.monitors.listing import as_watched, silence_of, task_types_of, thresholds_of
from issues_app.notifying.announcing import queue_test
from issues_app.notifying.channels import add_channel, channels_of, status_of
from traces_app.access.gates import ProjectAPIView, Role


class AlertsView(ProjectAPIView):
    serializer_class = AlertSerializer

    @extend_schema(parameters=[AlertQuerySerializer], responses=AlertSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The monitors' alerts, newest first."""
        alerts = self.project.alerts.all()
        if state := self.query(AlertQuerySerializer).get("state"):
            alerts = alerts.filter(ended_at__isnull=state == "firing")
        return self.paged(alerts, self.get_serializer)


class MonitorsView(ProjectAPIView):
    serializer_class = MonitorSerializer

    @extend_schema(operation_id="monitors_list", responses=MonitorSerializer(many=True))
    def get(self, request: Request) -> Response:
        """All that is watched: the team's thresholds, silence, and each task type."""
        project = self.project
        watched = [*thresholds_of(project), silence_of(project), *task_types_of(project)]
        return self.paged(watched, MonitorSerializer)

    @extend_schema(request=NewMonitorSerializer, responses={201: MonitorSerializer})
    def post(self, request: Request) -> Response:
        """Add a fixed threshold on one metric of the latest runs."""
        monitor = add_monitor(self.project, **self.body(NewMonitorSerializer))
        is_firing = monitor.alerts.filter(ended_at=None).exists()
        return Response(MonitorSerializer(as_watched(monitor, is_firing=is_firing)).data, 201)


class MonitorView(ProjectAPIView):
    serializer_class = MonitorSerializer

    def delete(self, request: Request, number: int) -> Response:
        """Delete a threshold. Its alerts stay."""
        delete_monitor(get_object_or_404(self.project.monitors, pk=number))
        return Response(status=204)


class ChannelsView(ProjectAPIView):
    serializer_class = ChannelSerializer
    write_role = Role.ADMIN

    @extend_schema(operation_id="channels_list", responses=ChannelSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The channels, without their URLs."""
        return self.paged(channels_of(self.project), ChannelSerializer)

    @extend_schema(responses={201: ChannelSerializer})
    def post(self, request: Request) -> Response:
        """Add a channel. This needs the session of an installation admin."""
        require_installation_admin(request)
        channel = add_channel(self.project, **self.body(ChannelSerializer))
        return Response(ChannelSerializer(status_of(channel)).data, status=201)


class ChannelView(ProjectAPIView):
    serializer_class = ChannelSerializer
    write_role = Role.ADMIN

    def delete(self, request: Request, number: int) -> Response:
        """Remove a channel. This needs the session of an installation admin."""
        require_installation_admin(request)
        get_object_or_404(self.project.channels, pk=number).delete()
        return Response(status=204)


class ChannelTestView(ProjectAPIView):
    write_role = Role.ADMIN

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, number: int) -> Response:
        """Send a test message. `GET deliveries` shows the result."""
        queue_test(get_object_or_404(self.project.channels, pk=number))
        return Response(status=202)


class DeliveriesView(ProjectAPIView):
    serializer_class = DeliverySerializer

    @extend_schema(responses=DeliverySerializer(many=True))
    def get(self, request: Request) -> Response:
        """Each message to each channel, newest first."""
        deliveries = Delivery.objects.filter(channel__project=self.project)
        return self.paged(deliveries.select_related("channel"), DeliverySerializer)
