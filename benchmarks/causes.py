"""How long the tabs of Causes take, with 100,000 runs and 10,000 reviews.

    python -m benchmarks.causes

Copies a few analysed runs many times over, in a temporary data directory. Beside the clock it
gives the CPU time of Django and PostgreSQL, which other work on the machine disturbs less.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from django.db import connection

from misstep.data_directory import DataDirectory
from misstep.postgres.private import PrivatePostgres
from misstep.schema import bring_up_to_date
from misstep.store import set_up_django

PATTERNS = 100
COPIES = 999
FIRST_COPY = 1000  # a copy's key is its pattern's, plus this times its number
REPEATS = 5


def copy_rows(table: str, copies: int = COPIES, **changed: str | None) -> None:
    """`changed` holds SQL over the copy's number `n`. None leaves a column to its default."""
    with connection.cursor() as cursor:
        described = connection.introspection.get_table_description(cursor, f"traces_app_{table}")
        values = {each.name: changed.get(each.name, f'"{each.name}"') for each in described}
        kept = {f'"{name}"': value for name, value in values.items() if value}
        cursor.execute(
            f"INSERT INTO traces_app_{table} ({', '.join(kept)}) SELECT {', '.join(kept.values())} "
            f"FROM traces_app_{table}, generate_series(1, {copies}) AS n"
        )


def fill(project) -> None:
    """A quarter of the runs fail. A third of those have a review, and some have two."""
    from tests.cast import record
    from tests.load import varied_run
    from traces_app.causes import project_causes
    from traces_app.reviews import save_review

    record(project, *map(varied_run, range(PATTERNS)))
    causes = project_causes(project)
    for place, run in enumerate(project.runs.filter(outcome="failure")[:8]):
        shown = [(step.anchors[0], None) for step in run.steps.all()[1:4]]
        for turn, name in enumerate(["ann", "bob"] if place < 2 else ["ann"]):
            said = {"origin_anchor": shown[turn][0], "note": "A note.", "suggestions": shown}
            save_review(run.first_trace, name, cause=causes[place], **said)

    def key(column: str) -> str:
        return f"{column} + n * {FIRST_COPY}"

    trace_id, cause = "md5(trace_id || n)", "cause_id + mod(n * n, 15)"
    copy_rows("trace", id=key("id"), run_id=key("run_id"), trace_id=trace_id)
    copy_rows(
        "run",
        first_trace_id=key("first_trace_id"),
        trace_id=trace_id,
        task_type="task_type || mod(n, 4)",
        occurred_at="occurred_at + n * interval '40 minutes'",
        cause_id=cause,
    )
    copy_rows("rundetail", run_id=key("run_id"), words=None, leads="'[]'")
    copy_rows("step", run_id=key("run_id"))
    copy_rows("finding", id=None, run_id=key("run_id"))
    copy_rows("review", id=None, trace_id=key("trace_id"), cause_id=cause)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def time_page(client, name: str, url: str) -> None:
    database = psutil.Process(connection.connection.info.backend_pid)

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + sum(database.cpu_times()[:2])

    taken = []
    for _ in range(REPEATS):
        before = clocks()
        assert client.get(url, headers={"Host": "localhost"}).status_code == 200
        taken.append([1000 * (end - start) for start, end in zip(before, clocks(), strict=True)])
    wall, cpu = map(statistics.median, zip(*taken, strict=True))
    print(f"{name}: median {wall:.0f} ms, CPU {cpu:.0f} ms", flush=True)


def measure() -> None:
    from tests.people import member
    from traces_app.models import Project, Review

    project = Project.objects.create(name="large")
    fill(project)
    print(f"{project.runs.count():,} runs, {Review.objects.count():,} reviews")
    ann, run = member(project, "reviewer", "ann"), project.runs.filter(reviewed=True).first()
    for name, path in {
        "Ranking": "",
        "Ranking, one cause": "?cause=loop",
        "Notes": "/notes",
        "Agreement": "/agreement",
        "Similar failures": "/similar",
        "Offer after a save": f"/similar/{run.trace_id}/offer",
        "Runs like one": f"/similar/{run.trace_id}",
    }.items():
        time_page(ann, name, f"/p/large/causes{path}")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        directory = DataDirectory.at(Path(folder))
        set_up_django(directory)
        with PrivatePostgres(directory):
            bring_up_to_date()
            measure()
            connection.close()


if __name__ == "__main__":
    main()
