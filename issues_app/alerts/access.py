"""Who may change channels."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.request import Request


def require_installation_admin(request: HttpRequest | Request) -> None:
    """A channel makes the server call any address, so no project's admin or key may add one."""
    if not getattr(request.user, "is_superuser", False):
        raise PermissionDenied("Only an admin of the whole installation can change channels.")
