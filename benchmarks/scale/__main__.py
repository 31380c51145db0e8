"""Run the benchmark, and print its tables: `make bench-scale`, or with `ARGS=--help`."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import httpx

from benchmarks import reporting
from benchmarks.scale import filling, ingesting, jobs, long_runs, tables
from benchmarks.scale.multiplying import multiply
from benchmarks.scale.pages import FAST_MS, Page, Timing, pages_of, signed_in, timings
from benchmarks.throughput.ours import RunningMisstep, connected, default_server
from tests.server import Installation

Result = TypeVar("Result")

_TEN_MILLION = 10_000_000


def main() -> None:
    options, machine = _options(), reporting.machine()
    if options.ten_million:
        _time_the_largest(options, machine)
        return
    small, large = (_measure(spans, options) for spans in (options.spans // 10, options.spans))
    if options.at_rest:
        print(f"{tables.page_times(small, large)}\n\n{machine}")
        return
    with default_server() as server, connected(server) as misstep:
        seconds = {n: long_runs.seconds_for_one_run(misstep, n) for n in long_runs.LENGTHS}
        browser = signed_in(server.url, server.sign_in_url)
        opening = [long_runs.seconds_to_open(browser, misstep, part) for part in long_runs.PARTS]
    sections = {
        "pages": f"{tables.page_times(small, large)}\n\n{machine}",
        "ingest": f"{tables.ingest_rates(small, large)}\n\n{tables.long_runs(seconds, *opening)}",
    }
    if not options.no_jobs:
        sections["jobs"] = tables.job_costs(small, large)
    print(*sections.values(), sep="\n\n")
    if options.docs:
        reporting.write_into("performance.md", sections)


def _time_the_largest(options: argparse.Namespace, machine: str) -> None:
    print(section := f"{tables.largest(_measure(_TEN_MILLION, options))}\n\n{machine}")
    if options.docs:
        reporting.write_into("performance.md", {"largest": section})


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.scale", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--spans", type=int, default=2_000_000, help="the larger size; the smaller is a tenth")
    add("--copies", type=int, default=1, help="import only one part in this many, and copy it")
    add("--no-jobs", action="store_true", help="skip all commands but the import")
    add("--data", type=Path, help="keep the filled data directories here, and use them again")
    add("--at-rest", action="store_true", help="only time the pages, and send no more spans")
    add("--pages", default="", help="time only the rows whose names match this expression")
    add("--ten-million", action="store_true", help="only time the main pages at 10,000,000 spans")
    add("--docs", action="store_true", help="write the tables into docs/")
    options = parser.parse_args()
    if options.copies < 1 or options.spans < 20_000 * options.copies:
        parser.error("give at least one copy, and 20,000 spans for each")
    if options.docs and (options.at_rest or options.pages):
        parser.error("the docs need every row and column")
    options.at_rest |= options.ten_million
    # Copies cannot be analysed again, and the last of the commands deletes every run.
    options.no_jobs |= options.copies > 1 or options.data is not None
    return options


def _measure(spans: int, options: argparse.Namespace) -> tables.Size:
    """Starts a server, fills its project with this many spans if it is empty, and measures it."""
    kept = options.data and options.data.resolve() / str(spans)
    with default_server(kept=kept) as server, connected(server) as misstep:
        jobs_done = [] if misstep.has_stored(1) else [_fill(server, misstep, spans, options.copies)]
        filling.wait_for_jobs(server, misstep)
        filling.wait_for_autovacuum(misstep)
        pages = [page for page in pages_of(misstep) if re.search(options.pages, page.name)]
        if options.ten_million:
            pages = [page for page in pages if page.target_ms == FAST_MS]
        size = tables.Size(misstep.counts()["runs"], pages, jobs=jobs_done)
        browser = signed_in(server.url, server.sign_in_url)
        size.slowest = {page.name: _slowest(browser, page) for page in size.pages}
        if options.at_rest:
            return size
        size.rates = _logged(ingesting.rates(misstep, options.spans // 100))
        if spans == options.spans:
            size.during_ingest = _during_ingest(browser, misstep, size)
        if not options.no_jobs:
            size.jobs += map(_logged, jobs.run_maintenance(server, misstep))
            size.jobs.append(_logged(jobs.delete_all(server, misstep)))
        return size


def _fill(server: Installation, misstep: RunningMisstep, spans: int, copies: int) -> jobs.Job:
    _log(f"Filling a project with {spans:,} spans.")
    job = _logged(jobs.fill(server, misstep, spans // copies))
    filling.add_reviews(server, misstep)
    if copies > 1:
        filling.wait_for_jobs(server, misstep)
        multiply(misstep.database, copies)
    return job


def _slowest(browser: httpx.Client, page: Page) -> Timing:
    slowest, *others = sorted(timings(browser, page), key=lambda each: -each.ms)
    for each in [slowest, *(t for t in others if page.target_ms and t.ms >= page.target_ms)]:
        _log(f"{page.name}: {each.ms:,.0f} ms at /{each.address}")
    return slowest


def _during_ingest(
    browser: httpx.Client, misstep: RunningMisstep, without_ingest: tables.Size
) -> dict[str, Timing]:
    """Times each page that has a target again while spans arrive, at its slowest address."""
    _log("During ingest:")
    with ingesting.ingesting(misstep):
        return {
            page.name: _slowest(
                browser, replace(page, addresses=[without_ingest.slowest[page.name].address])
            )
            for page in without_ingest.pages
            if page.target_ms
        }


def _log(progress: object) -> None:
    print(progress, file=sys.stderr, flush=True)


def _logged(result: Result) -> Result:
    _log(result)
    return result


if __name__ == "__main__":
    reporting.run(main)
