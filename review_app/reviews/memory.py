"""What a reviewer's session remembers of a project: their queue, and what they can undo."""

from dataclasses import asdict, dataclass

from django.http import HttpRequest

from traces_app.models import Project

_UNDO_DEPTH = 50


@dataclass(frozen=True)
class Action:
    trace_id: str
    url: str  # where it was done
    summary: str
    review_pk: int | None = None  # None for a skip
    cause: str = ""


class Memory:
    def __init__(self, request: HttpRequest, project: Project) -> None:
        self._session = request.session
        self._queue_key = f"queue.{project.pk}"
        self._undo_key = f"undo.{project.pk}"

    @property
    def queue(self) -> str:
        """The query string of the queue that they last worked on."""
        return self._session.get(self._queue_key, "")

    @queue.setter
    def queue(self, query: str) -> None:
        if query != self.queue:
            self._session[self._queue_key] = query

    @property
    def last_action(self) -> Action | None:
        actions = self._session.get(self._undo_key)
        return Action(**actions[-1]) if actions else None

    def push(self, action: Action) -> None:
        actions = [*self._session.get(self._undo_key, []), asdict(action)]
        self._session[self._undo_key] = actions[-_UNDO_DEPTH:]

    def pop(self) -> Action | None:
        action = self.last_action
        self._session[self._undo_key] = self._session.get(self._undo_key, [])[:-1]
        return action
