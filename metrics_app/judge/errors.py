"""Why the judge gave no opinion. Each message can be shown to users, and never holds the key."""

from rest_framework.exceptions import APIException

from traces_app.models import JudgeFailure

Kind = JudgeFailure.Kind

# These say nothing about the run, so the next run would probably fail in the same way.
SERVER_FAILURES = (
    Kind.UNREACHABLE,
    Kind.TIMEOUT,
    Kind.RATE_LIMIT,
    Kind.SERVER_ERROR,
    Kind.REJECTED,
)


class JudgeError(Exception):
    def __init__(self, kind: Kind, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after  # in seconds, if the server said how long to wait


class OverBudgetError(Exception):
    """The request was not sent, because it could exceed a daily limit."""


class JudgeOffError(APIException):
    """No judge is configured, or the project has not turned it on."""

    status_code = 409
