"""Gives a command the API's JSON, from a server or straight from the data directory.

Modules that need Django are imported inside functions, once the data directory is open.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from misstep.cli import console, fail, get_project, open_store
from misstep.command_line.remote import Remote

if TYPE_CHECKING:
    from traces_app.models import Project


class Answers(Protocol):
    def get(self, route: str, parameters: Mapping[str, Any] | None = None) -> Any:
        """The JSON of an API route: `status`, `pilot`, `issues`, `metrics` or `metrics/SECTION`."""


@contextmanager
def asking(
    url: str | None, project: str, data_dir: Path | None, *, analysing: bool = False
) -> Iterator[Answers]:
    """With `analysing` and no --url, a request for the status first analyses what is due."""
    if url:
        yield Remote(url, project)
    else:
        with open_store(data_dir):
            yield _Store(get_project(project), analysing)


def ask_for_figures(
    url: str | None, project: str, data_dir: Path | None, route: str, parameters: Mapping[str, Any]
) -> Any:
    """One response. It warns if traces are still waiting for analysis."""
    with asking(url, project, data_dir) as answers:
        pending = answers.get("status")["pending_runs"]
        answer = answers.get(route, parameters)
    if pending:
        console.print(f"These figures leave out {pending:,} traces that await analysis.")
    return answer


class _Store:
    def __init__(self, project: "Project", analysing: bool) -> None:
        self._project = project
        self._analysing = analysing

    def get(self, route: str, parameters: Mapping[str, Any] | None = None) -> Any:
        from rest_framework.exceptions import ValidationError

        from issues_app.issues.listing import issues_of
        from issues_app.issues.serializers import IssueSerializer
        from metrics_app.figures.sections import SECTIONS
        from metrics_app.pilot.api import PILOT
        from traces_app.filtering.selection import Selection
        from traces_app.web.api import in_words

        if route == "status":
            return self._status()
        given = {name: value for name, value in (parameters or {}).items() if value is not None}
        try:
            selection = Selection.of(self._project, given)
            if route == "issues":
                issues = IssueSerializer(issues_of(selection), many=True)
                return {"results": issues.data, "next": None}
            section = PILOT if route == "pilot" else SECTIONS[route.removeprefix("metrics/")]
            return section.answer(selection, given)
        except ValidationError as error:
            fail(in_words(error.detail), status=2)

    def _status(self) -> dict[str, int]:
        from metrics_app.analysis import drain
        from traces_app.database.pending import queue_outdated, status
        from traces_app.jobs.running import finish_jobs

        if self._analysing:  # there may be no worker
            queue_outdated()
            drain(self._project)
            finish_jobs(self._project)
        return asdict(status(self._project))
