"""Reading and changing a project's settings by API."""

from typing import Any

import msgspec
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from projects_app.settings.judging import GRADE_IS_NO_COMPLAINT
from projects_app.settings.saving import save_columns
from projects_app.settings.serializers import PrivacySerializer, SettingsSerializer
from traces_app.access.gates import ProjectAPIView, Role
from traces_app.database.pending import change_settings
from traces_app.project_settings import ProjectSettings


class SettingsView(ProjectAPIView):
    serializer_class = SettingsSerializer
    write_role = Role.ADMIN

    def get(self, request: Request) -> Response:
        """How this project's runs are read and judged."""
        return Response(msgspec.to_builtins(self.project.settings))

    def patch(self, request: Request) -> Response:
        """Replace the settings that are given, and have the stored runs analysed again."""
        changes = self.body(SettingsSerializer)
        change_settings(self.project, lambda old: _changed(old, changes))
        return self.get(request)


class PrivacyView(ProjectAPIView):
    serializer_class = PrivacySerializer
    read_role = write_role = Role.ADMIN

    def get(self, request: Request) -> Response:
        """Redaction, retention, and whether reviewers see each other's reviews."""
        return Response(PrivacySerializer(self.project).data)

    def patch(self, request: Request) -> Response:
        """Redaction applies to spans that arrive from now on; an age limit within the hour."""
        save_columns(self.project, **self.body(PrivacySerializer))
        return self.get(request)


def _changed(old: ProjectSettings, changes: dict[str, Any]) -> ProjectSettings:
    new = msgspec.convert(msgspec.to_builtins(old) | msgspec.to_builtins(changes), ProjectSettings)
    if new.grade_score in new.complaint_scores:
        raise ValidationError({"complaint_scores": [GRADE_IS_NO_COMPLAINT]})
    return new
