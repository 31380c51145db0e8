"""Reading and changing a project's settings by API."""

import msgspec
from rest_framework.request import Request
from rest_framework.response import Response

from review_app.settings.saving import save_columns
from review_app.settings.serializers import PrivacySerializer, SettingsSerializer
from traces_app.access import ProjectAPIView, Role
from traces_app.pending import change_settings
from traces_app.project_settings import ProjectSettings


class SettingsView(ProjectAPIView):
    serializer_class = SettingsSerializer
    write_role = Role.ADMIN

    def get(self, request: Request) -> Response:
        """How this project's runs are read and judged."""
        return Response(msgspec.to_builtins(self.project.settings))

    def patch(self, request: Request) -> Response:
        """Replace the settings that are given, and have the stored runs analysed again."""
        given = SettingsSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        change_settings(
            self.project,
            lambda old: msgspec.convert(
                msgspec.to_builtins(old) | given.validated_data, ProjectSettings
            ),
        )
        return self.get(request)


class PrivacyView(ProjectAPIView):
    serializer_class = PrivacySerializer
    read_role = write_role = Role.ADMIN

    def get(self, request: Request) -> Response:
        """Redaction, retention, and whether reviewers see each other's reviews."""
        return Response(PrivacySerializer(self.project).data)

    def patch(self, request: Request) -> Response:
        """Redaction applies to spans that arrive from now on; an age limit within the hour."""
        given = PrivacySerializer(data=request.data)
        given.is_valid(raise_exception=True)
        save_columns(self.project, **given.validated_data)
        return self.get(request)
