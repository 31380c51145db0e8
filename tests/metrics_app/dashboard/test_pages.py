import html
import json
import re
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import pytest
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.cast import NOON, make_run
from tests.metrics_app.figures.shop import MARKUP, fill
from tests.metrics_app.risk.refunds import looping, settle
from tests.people import member
from traces_app.entries.causes import project_causes
from traces_app.filtering.selection import Selection
from traces_app.project_settings import ToolSettings

WEST = "America/Los_Angeles"
PANELS = [
    *("panels/fix-first", "panels/likely-failures", "panels/after-calls", "panels/tools"),
    *("panels/actions", "panels/compounding", "panels/consistency"),
]
PAGES = ["", "task-type", "tools", "agents", *PANELS]


@pytest.fixture
def viewer(project):
    client = member(project, "viewer")
    client.cookies["misstep_zone"] = WEST
    return client


def read(client, page, status=200, **parameters):
    response = client.get(f"/p/support/{page}?{urlencode(parameters)}")
    assert response.status_code == status
    return response.text


def runs_at(project, url):
    with timezone.override(WEST):
        return Selection.of(project, QueryDict(urlsplit(html.unescape(url)).query)).runs


def points_of(text):
    """The link and hover text of every point that stands for some runs."""
    for figure in re.findall(r'<script type="application/json">(.*?)</script>', text):
        for trace in json.loads(figure)["data"]:
            yield from zip(trace.get("customdata", []), trace.get("hovertext", []), strict=True)


@pytest.mark.parametrize("filters", [{}, {"since": "2026-03-02T13:00", "tool": "get_order"}])
def test_every_point_and_rate_has_the_count_of_the_list_that_it_opens(project, viewer, filters):
    fill(project)
    text = read(viewer, "", **filters)
    text += "".join(read(viewer, page, task_type="refund", **filters) for page in PAGES[1:])
    cells = re.findall(r'<a class="rate" href="(.*?)" title="(.*?)"', text)

    units = set()
    for url, words in {*points_of(text), *cells}:
        if not (count := re.search(r"(\d+) (run|call|choice|episode|task)", words)):
            continue
        runs, unit = runs_at(project, url), count[2]
        if unit == "run":
            assert runs.count() == int(count[1]), url
        elif unit == "task":
            assert len(set(runs.values_list("task_id", "variant"))) == int(count[1]), url
        elif "counted_in" in url:
            column = {"call": "calls_judged", "choice": "choices_judged"}[unit]
            column = "arguments_judged" if "argument" in url else column
            each = list(runs.values_list(column, flat=True))
            assert (sum(each), min(each, default=1) > 0) == (int(count[1]), True), url
        units.add(unit)
    assert units == {"run", "call", "choice", "episode", "task"}


def test_a_senders_text_stays_text_and_failed_runs_are_one_click_away(project, viewer):
    fill(project)
    pages = {page: read(viewer, page, task_type=MARKUP) for page in PAGES}
    assert [page for page, text in pages.items() if "<img src=x" in text] == []
    assert {page for page, text in pages.items() if "&lt;img src=x" in text} >= set(PAGES[:4])
    url = re.search(r'href="([^"]*)">10 failed runs', read(viewer, ""))
    assert {run.outcome for run in runs_at(project, url[1])} == {"failure"}


def test_query_counts_do_not_grow_with_the_data(project, viewer):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for page in PAGES:
                read(viewer, page, task_type="refund")
            read(viewer, "")
        return len(captured)

    make_run(project, outcome="success", agent_steps=1, task_id="1")
    make_run(project, outcome="failure", reviewed=True, cause=project_causes(project)[0])
    make_run(project)
    few = queries()
    fill(project)
    assert queries() <= few


@pytest.mark.parametrize(
    ("address", "panel", "heading"),
    [
        ("", "panels/likely-failures", "Likely failures"),
        ("", "panels/fix-first", ""),
        ("tools", "panels/after-calls", "After a call fails"),
        ("causes", "panels/origins", "Where failures begin"),
        ("causes", "panels/suggestions", "First suggestion accepted"),
    ],
)
def test_over_many_runs_a_page_fetches_the_same_part_afterwards(
    project, viewer, monkeypatch, address, panel, heading
):
    def words(route):
        return " ".join(re.sub(r"term-\w+", "", read(viewer, route)).split())

    fill(project)
    settle(project, looping("Refund it."))
    whole, part = words(address), words(panel)
    assert panel not in whole
    assert heading in part
    assert part in whole

    monkeypatch.setattr("metrics_app.dashboard.panels._MANY_RUNS", 2)
    assert panel in words(address)
    assert part not in words(address)


def test_every_page_stands_with_no_runs_and_with_a_bare_one(project, viewer):
    assert "OTEL_EXPORTER" in read(viewer, "")
    for page in PAGES:
        read(viewer, page, task_type="refund")
    make_run(project)
    for page in PAGES:
        read(viewer, page, task_type="refund")


def test_old_runs_are_shown_and_an_empty_period_leads_back(project, viewer):
    make_run(project, occurred_at=NOON - timedelta(days=900), outcome="failure")
    assert "1 failed run" in read(viewer, "")
    assert "No runs match these filters" in read(viewer, "", since="24h")


def test_with_no_outcomes_the_overview_leads_with_what_is_known(project):
    make_run(project, calls_judged=4, calls_worked=3, agent_steps=5)
    text = read(member(project, "reviewer"), "")
    assert "No run has an outcome yet" in text
    assert text.index("75%") < text.index("Steps per run") < text.index("Start grading")


@pytest.mark.parametrize("by", ["complexity", "variant", "model", "nonsense"])
def test_the_table_splits(project, viewer, by):
    make_run(project, stated_complexity="hard", variant="v7", outcome="success")
    row = {"complexity": "hard", "variant": "v7", "model": "Not stated", "nonsense": "refund"}[by]
    assert re.search(rf'class="name"[^>]*>{row}<', read(viewer, "", by=by))


def test_a_bad_filter_is_named_and_can_be_removed(viewer):
    text = read(viewer, "", status=400, outcome="failed", variant="v1")
    assert "outcome: Choose from success, failure, unknown." in text
    assert 'href="/p/support/?variant=v1" title="Outcome: failed"' in text


def test_the_what_if_is_kept_in_the_address_and_refuses_nonsense(project, viewer):
    make_run(project, outcome="success", agent_steps=10)
    asked = "task_type=refund&if_step=95"
    response = viewer.get(
        f"/p/support/panels/compounding?{asked}", headers={"HX-Trigger": "what-if"}
    )
    assert "<b>60%</b>" in response.text
    assert response["HX-Replace-Url"] == f"/p/support/task-type?{asked}"
    assert "from 0 to 100" in read(viewer, "panels/compounding", if_step="nan")


def test_only_an_admin_changes_a_tools_settings(project):
    def post(client, **fields):
        status = client.post("/p/support/tools/settings", {"tool": "wait", **fields}).status_code
        project.refresh_from_db()
        return status, project.settings.tools

    admin, chosen = member(project, "admin"), {"wait": ToolSettings("read", polls=True)}
    assert post(member(project, "reviewer"), role="read") == (403, {})
    assert post(admin, role="read", polls="on") == (200, chosen)
    assert post(admin, role="boss") == (400, chosen)
    assert post(admin) == (200, {})


def test_a_tile_has_one_link_and_its_count_is_that_of_the_list_behind_it(project, viewer):
    fill(project)
    text = re.sub(r'(?s)<div id="about-.*?</div>', "", read(viewer, "") + read(viewer, "tools"))
    tiles = re.findall(r'(?s)<div class="stat">(.*?)</div>', text)
    assert len(tiles) == 10
    for tile in tiles:
        ((url, count),) = re.findall(r'<a [^>]*href="(.*?)">(?:Based on )?(\d+) \w', tile)
        assert tile.count("<a ") == tile.count("95% interval") == 1
        assert f"<b>{count} " in viewer.get(html.unescape(url)).text, url
