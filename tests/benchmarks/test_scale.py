from datetime import timedelta

import pytest
from django.db import connection

from benchmarks.reporting import ROOT, with_sections
from benchmarks.scale import tables
from benchmarks.scale.filling import varied
from benchmarks.scale.multiplying import multiply
from benchmarks.scale.pages import FILTER_EXAMPLES, Page, Timing
from ingest.otlp.decode import decode_traces
from ingest.storage import store_traces
from metrics_app.analysis import drain
from traces_app.filtering.names import FILTERS
from traces_app.filtering.selection import Selection
from traces_app.models import Step


def test_every_filter_is_timed_with_a_value_that_it_can_read(project):
    assert {*FILTER_EXAMPLES, "q"} == set(FILTERS)
    assert Selection.of(project, FILTER_EXAMPLES).filters.keys() == FILTER_EXAMPLES.keys()


def test_the_load_gives_the_pages_something_to_work_on(project):
    for request in varied(800, seed=1):
        store_traces(project, decode_traces(request.body))
    drain(project)

    for name, value in [
        ("variant", "baseline"),
        ("variant", "candidate"),
        ("has_reference", True),
        ("score", "critic:0..1"),
        ("step", "status:empty"),
    ]:
        assert Selection.of(project, {name: value}).runs.exists(), (name, value)


def test_copies_multiply_the_runs_and_stay_within_the_week(project):
    for request in varied(200, seed=1):
        store_traces(project, decode_traces(request.body))
    drain(project)
    runs, steps = project.runs.count(), Step.objects.count()

    multiply(connection.connection, 3)

    assert (project.runs.count(), Step.objects.count()) == (3 * runs, 3 * steps)
    times = list(project.runs.values_list("occurred_at", flat=True))
    assert timedelta(days=5) < max(times) - min(times) < timedelta(days=7)


@pytest.mark.parametrize(
    ("quiet", "busy", "verdict"),
    [(499, 999, ": met"), (500, 999, "**missed**"), (499, 1000, "**missed**")],
)
def test_a_page_meets_its_targets_only_if_it_meets_both(quiet, busy, verdict):
    pages = [Page("Overview", [""], 500)]
    size = tables.Size(10, pages, {"Overview": Timing("", quiet)}, {"Overview": Timing("", busy)})

    assert tables.page_times(size, size).endswith(f"{verdict} |")


def test_the_manual_has_a_place_for_each_table():
    page = (ROOT / "docs" / "performance.md").read_text()
    names = ["pages", "ingest", "jobs"]

    assert with_sections(page, dict.fromkeys(names, "A new table")).count("A new table") == 3
