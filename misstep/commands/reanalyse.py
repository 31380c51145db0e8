"""`misstep reanalyse`"""

from rich.progress import Progress

from misstep.cli import DataDir, Project, app, console, fail, get_project, open_store


@app.command()
def reanalyse(data_dir: DataDir = None, project: Project = "default") -> None:
    """Rebuild a project's runs, steps and verdicts from its spans. What people entered is kept."""
    with open_store(data_dir):
        from metrics_app.analysis import drain
        from traces_app.database.pending import queue_all, status
        from traces_app.jobs.running import finish_jobs

        chosen = get_project(project)
        queue_all(chosen)
        with Progress(console=console, transient=True) as progress:
            total = status(chosen).pending_runs
            bar = progress.add_task("Analysing", total=total)
            drain(chosen, lambda left: progress.update(bar, completed=total - left))
            finish_jobs(chosen)

        done = status(chosen)
        console.print(f"Analysed {done.spans:,} spans into {done.runs:,} runs.")
        if done.failed_analyses:
            fail(
                f"{done.failed_analyses:,} traces could not be analysed; the Set-up page says why."
            )
