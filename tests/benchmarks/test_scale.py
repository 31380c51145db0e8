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
    ("times", "cells"),
    [
        ((100, 200, 1000), "100 | 200 | 2.0× | 1,000"),
        ((150, 201, 1000), "150 | **201, missed** | 1.3× | 1,000"),
        ((50, 150, 1001), "50 | 150 | **3.0×, missed** | **1,001, missed**"),
    ],
)
def test_each_miss_of_a_page_is_marked(times, cells):
    pages = [Page("Overview", [""], 200)]
    before, after, busy = ({"Overview": Timing("", ms)} for ms in times)
    small, large = tables.Size(10, pages, before), tables.Size(100, pages, after, busy)

    assert tables.page_times(small, large).endswith(f"| Overview | {cells} | 200 |")


def test_the_manual_has_a_place_for_each_table():
    page = (ROOT / "docs" / "performance.md").read_text()
    names = ["pages", "largest", "ingest", "jobs"]

    assert with_sections(page, dict.fromkeys(names, "A new table")).count("A new table") == 4
