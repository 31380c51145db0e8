"""Work in a shell that no test checked. It is no finding, since many such runs succeed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.db.models import Q

from ingest.transcript import Ending
from issues_app.issues.sightings import Sighting
from metrics_app.verdicts.shell import Output, is_shell, programs_in
from metrics_app.verdicts.tool_names import TESTING, name_words
from traces_app.filtering.metric_filters import JUDGED
from traces_app.models import IssueKey, Project, Run, Step
from traces_app.vocabulary import Outcome, StepStatus, ToolRole

UNTESTED = "untested"
_TITLE = "The agent finishes although no tests have been run"


def sightings(_project: Project, runs: Sequence[Run], _: Sequence[Sighting]) -> Iterator[Sighting]:
    """Tests that ran and reported failures have been run. Those that could not start have not."""
    finished = [
        run
        for run in runs
        if run.outcome != Outcome.UNKNOWN and run.ending == Ending.FINISHED
        if any(map(_is_a_program, run.tools))
    ]
    worked = Step.objects.filter(run__in=finished, status__in=[StepStatus.OK, StepStatus.EMPTY])
    distinct = worked.order_by().values_list("run", "tool", "role").distinct()
    calls = [(run, tool, role) for run, tool, role in distinct if tool]
    changed = {run for run, tool, role in calls if role == ToolRole.WRITE and _is_a_program(tool)}
    tested = {run for run, tool, role in calls if _is_a_test(tool, role)}
    for run in finished:
        if run.pk in changed and run.pk not in tested:
            yield Sighting(run.pk, UNTESTED, "", run.step_count, _TITLE, is_minor=True)


def could_show(_project: Project, _key: IssueKey) -> Q:
    return JUDGED


def _is_a_program(tool: str) -> bool:
    """Such as bash:pytest."""
    name, _, program = tool.partition(":")
    return bool(program) and is_shell(name.lower())


@lru_cache(maxsize=1024)
def _is_a_test(tool: str, role: str | None) -> bool:
    if not _is_a_program(tool):
        return not TESTING.isdisjoint(name_words(tool))
    # The analysis takes a command that runs code for a write, unless it runs tests or a linter.
    programs = programs_in(tool.partition(":")[2])
    return any(
        program.output is Output.TESTS or (program.runs_code and role == ToolRole.READ)
        for program in programs
    )
