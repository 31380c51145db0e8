"""`misstep judge`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import track

from misstep.cli import DataDir, Project, app, console, fail, get_project, open_store
from misstep.command_line.filter_options import Filters, with_filters
from misstep.command_line.terminal import show
from traces_app.text import counted

if TYPE_CHECKING:
    from metrics_app.judge.batches import Tally


@app.command()
@with_filters
def judge(
    filters: Filters,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Judge at most this many runs, newest first.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the runs and tokens, and send nothing.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Also ask about runs that have an opinion.")
    ] = False,
    project: Project = "default",
    data_dir: DataDir = None,
) -> None:
    """Send runs to the model at MISSTEP_JUDGE_URL, and store its opinion of each."""
    with open_store(data_dir):
        from metrics_app.analysis import drain
        from metrics_app.judge.batches import count_tokens, judge_all, runs_to_judge
        from metrics_app.judge.settings import NOT_CONFIGURED, is_configured
        from traces_app.filtering.selection import Selection
        from traces_app.jobs.running import finish_jobs

        if not (is_configured() or dry_run):
            fail(NOT_CONFIGURED)
        chosen = get_project(project)
        drain(chosen)
        runs = Selection.of(chosen, filters).runs
        if not runs.exists():
            fail("No runs match these filters.")
        pks = runs_to_judge(runs, again=again)[:limit]
        if not pks:
            show(["Each of these runs has an opinion or is still running. --again asks again."])
            return
        progress = track(pks, "Counting" if dry_run else "Judging", console=console, transient=True)
        if dry_run:
            show(_estimate(count_tokens(progress)))
            return
        tally = judge_all(chosen, progress, again=again)
        drain(chosen)
        finish_jobs(chosen)
        show(_result(tally, len(pks)))
        if (tally.problems or tally.stopped) and not tally.runs:
            fail("No run could be judged.")


def _estimate(tally: "Tally") -> Iterator[str]:
    from django.conf import settings

    from metrics_app.judge.settings import NOT_CONFIGURED, is_configured, judge_host

    where = f" to {settings.JUDGE_MODEL} at {judge_host()}" if is_configured() else ""
    yield f"Would send {counted(tally.runs, 'run')}{where}. Nothing was sent."
    yield (
        f"That is about {tally.input_tokens:,} input tokens, and at most "
        f"{tally.runs * settings.JUDGE_MAX_REPLY_TOKENS:,} output tokens if none is retried."
    )
    yield from _remarks(tally)
    if not is_configured():
        yield NOT_CONFIGURED


def _result(tally: "Tally", wanted: int) -> Iterator[str]:
    outcomes = ", ".join(f"{outcome}: {runs:,}" for outcome, runs in sorted(tally.outcomes.items()))
    judged = f"Judged {tally.runs:,} of {counted(wanted, 'run')}"
    yield f"{judged} ({outcomes})." if outcomes else f"{judged}."
    yield f"Used {tally.input_tokens:,} input and {tally.output_tokens:,} output tokens."
    yield from _remarks(tally)
    if tally.stopped:
        yield f"Stopped early. {tally.stopped}"


def _remarks(tally: "Tally") -> Iterator[str]:
    if tally.shortened:
        yield f"Shortened to fit: {counted(tally.shortened, 'run')}."
    for message, runs in tally.problems.most_common(5):
        yield f"No opinion of {counted(runs, 'run')}: {message}"
