"""`misstep gate`"""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from issues_app.issues.gate import check_no_new_issues
from metrics_app.gate import (
    BadThresholdError,
    Check,
    Threshold,
    check_no_harm,
    check_no_worse,
    check_threshold,
    read_measure,
    read_share,
)
from misstep.cli import DataDir, Json, Project, app, fail
from misstep.command_line.answers import Answers, asking
from misstep.command_line.filter_options import Filters, with_filters
from misstep.command_line.remote import Url
from misstep.command_line.terminal import show

_POLL_SECONDS = 0.25
_RESULTS = {"passed": "Passed", "failed": "FAILED", "too_little_data": "TOO LITTLE DATA"}
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~#@!$]")

Minimums = Annotated[
    list[str] | None,
    typer.Option("--min", metavar="METRIC=SHARE", help="A minimum, such as success=0.8."),
]
Maximums = Annotated[
    list[str] | None,
    typer.Option("--max", metavar="METRIC=SHARE", help="A maximum, such as loop_rate=5%."),
]
NoHarm = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="BASELINE CANDIDATE", help="Fail if it hurts overall or on a task type."),
]
NoWorse = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="BASELINE CANDIDATE", help="Fail if any metric, cost or time is worse."),
]
NoNewIssues = Annotated[
    bool, typer.Option("--no-new-issues", help="Fail if these runs have a new or regressed issue.")
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="METRIC", help="With --no-worse: a metric that may get worse."),
]
Margin = Annotated[
    str | None, typer.Option(metavar="SHARE", help="With --no-harm: a loss to rule out as well.")
]
By = Annotated[str | None, typer.Option(help="Check each group, such as each task_type.")]
MinN = Annotated[int, typer.Option("--min-n", min=1, help="Fail if the sample is smaller.")]
Confident = Annotated[
    bool, typer.Option("--confident", help="The whole 95% interval must meet each threshold.")
]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for pending runs and jobs.")]
Markdown = Annotated[
    Path | None, typer.Option(dir_okay=False, help="Append a Markdown summary to this file.")
]


@app.command()
@with_filters
def gate(
    filters: Filters,
    minimums: Minimums = None,
    maximums: Maximums = None,
    no_harm: NoHarm = None,
    margin: Margin = None,
    no_worse: NoWorse = None,
    ignore: Ignore = None,
    no_new_issues: NoNewIssues = False,
    by: By = None,
    min_n: MinN = 20,
    confident: Confident = False,
    wait: Wait = 300,
    markdown: Markdown = None,
    as_json: Json = False,
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
) -> None:
    """For CI: exit 1 if a threshold is missed, a change does harm, or there is too little data."""
    try:
        thresholds = [Threshold.read(text, is_least=True) for text in minimums or ()]
        thresholds += [Threshold.read(text, is_least=False) for text in maximums or ()]
        loss = None if margin is None else read_share(margin, "0.05")
        ignored = [read_measure(text) for text in ignore or ()]
    except BadThresholdError as error:
        fail(str(error), status=2)
    if not (thresholds or no_harm or no_worse or no_new_issues):
        options = "--min, --max, --no-harm, --no-worse or --no-new-issues"
        fail(f"Give something to check: {options}.", status=2)
    if margin and not no_harm:
        fail("--margin goes with --no-harm.", status=2)
    if ignore and not no_worse:
        fail("--ignore goes with --no-worse.", status=2)

    with asking(url, project, data_dir, analysing=True) as answers:
        status = _status_after_waiting(answers, wait)
        checks = list(_check_analysis(status, wait))
        if thresholds:
            metrics = answers.get("metrics", {**filters, "by": by})
            groups = metrics["groups"] if by else []
            checks += [
                check_threshold(
                    each, group, least_n=min_n, confident=confident, name_group=bool(groups)
                )
                for each in thresholds
                for group in groups or [metrics["overall"]]
            ]
        if no_harm:
            variants = {"baseline": no_harm[0], "candidate": no_harm[1]}
            pilot = answers.get("pilot", filters | variants)
            checks += check_no_harm(pilot, least_n=min_n, margin=loss)
        if no_worse:
            variants = {"baseline": no_worse[0], "candidate": no_worse[1]}
            pilot = answers.get("pilot", filters | variants)
            checks += check_no_worse(pilot, least_n=min_n, ignored=ignored)
        if no_new_issues:
            runs = answers.get("metrics", filters)["overall"]["runs"]
            issues = _every_issue(answers, filters)
            checks += check_no_new_issues(
                issues, runs, least_n=min_n, is_up_to_date=not _is_busy(status)
            )
    _report(checks, markdown, as_json)


def _every_issue(answers: Answers, filters: Filters) -> Iterator[Any]:
    for number in count(1):
        page = answers.get("issues", {**filters, "page": number})
        yield from page["results"]
        if not page["next"]:
            return


def _status_after_waiting(answers: Answers, wait: float) -> Any:
    deadline = time.monotonic() + wait
    while _is_busy(status := answers.get("status")) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return status


def _check_analysis(status: dict[str, int], wait: float) -> Iterator[Check]:
    if pending := status["pending_runs"]:
        detail = f"{pending:,} traces still await analysis after {wait:g} seconds (--wait)"
        yield Check("every run is analysed", "too_little_data", detail)
    if failed := status["failed_analyses"]:
        detail = f"{failed:,} traces could not be analysed; the Set-up page says why"
        yield Check("every run is analysed", "too_little_data", detail)


def _is_busy(status: dict[str, int]) -> bool:
    return bool(status["pending_runs"] or status.get("pending_jobs"))  # 0.1.0 has no jobs


def _report(checks: list[Check], markdown: Path | None, as_json: bool) -> None:
    missed = sum(check.result != "passed" for check in checks)
    verdict = f"Gate not met: {missed} of {len(checks)} checks." if missed else "Gate met."
    if as_json:
        print(json.dumps({"passed": not missed, "checks": list(map(asdict, checks))}, indent=2))
    else:
        show([*(f"{_RESULTS[c.result]}: {c.name}: {c.detail}" for c in checks), verdict])
    if markdown:
        try:
            with markdown.open("a", encoding="utf-8") as summary:
                summary.write(_as_markdown(verdict, checks))
        except OSError as error:
            fail(f"{markdown} cannot be written: {error.strerror}.")
    raise typer.Exit(1 if missed else 0)


def _as_markdown(verdict: str, checks: list[Check]) -> str:
    def cell(text: str) -> str:
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))

    rows = (f"| {_RESULTS[c.result]} | {cell(c.name)} | {cell(c.detail)} |\n" for c in checks)
    head = f"### Misstep: {verdict}\n\n| Result | Check | Found |\n| --- | --- | --- |\n"
    return head + "".join(rows) + "\n"
