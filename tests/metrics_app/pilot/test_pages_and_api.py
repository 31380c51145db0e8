import html
import re
from itertools import product

import pytest
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext

from metrics_app.pilot.critic import judge_critic
from tests.cast import make_run
from traces_app.filtering.selection import Selection

PAGE = "/p/support/compare"
API = "/api/v1/projects/support/pilot"
SIDES = {"baseline": "<b>v1", "candidate": "v2 & critic"}


@pytest.fixture
def runs(project):
    """Eight tasks: the critic's risk rises with the task, and the baseline fails 3, 5, 6 and 7."""
    for task, (before, after) in enumerate(zip("+++-+---", "+-++++--", strict=True)):
        labels = {"task_type": "<i>hard" if task > 3 else "easy", "task_id": str(task)}
        outcome = {"+": "success", "-": "failure"}
        scores = {"risk": task / 8, "ok": 1 - task / 8}
        make_run(
            project, variant=SIDES["baseline"], outcome=outcome[before], scores=scores, **labels
        )
        marks = {"interventions": 1, "first_intervention": task % 2}
        make_run(project, variant=SIDES["candidate"], outcome=outcome[after], **marks, **labels)


def test_the_api_gives_the_pilot_under_any_filter(admin_client, runs):
    pilot = admin_client.get(API, SIDES).json()
    hard = admin_client.get(API, SIDES | {"task_type": "<i>hard"}).json()

    assert [pilot[name] for name in ("pairs", "disrupted", "recovered")] == [8, 1, 2]
    assert [hard[name] for name in ("pairs", "disrupted", "recovered")] == [4, 0, 1]
    assert pilot["candidate_metrics"]["success"]["value"] == 5 / 8
    assert pilot["critic"]["auroc"]["value"] == 15 / 16


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"baseline": "<b>v1"}, "candidate"),
        (SIDES | {"candidate": "v3"}, "No run has the variant 'v3'. The latest are: <b>v1, v2"),
        (SIDES | {"candidate": "<b>v1"}, "two different variants"),
    ],
)
def test_a_wrong_variant_is_named(admin_client, runs, query, words):
    response = admin_client.get(API, query)
    assert (response.status_code, words in response.json()["detail"]) == (400, True)
    if "candidate" in query:
        assert admin_client.get(PAGE, query).status_code == 400


@pytest.mark.parametrize(("score", "means"), [("risk", "failure"), ("ok", "success")])
def test_a_critic_is_read_either_way_round_and_links_to_its_runs(project, runs, score, means):
    critic = judge_critic(Selection(project), list(SIDES.values()), score)

    assert (critic.high_means, critic.auroc.value) == (means, 15 / 16)
    # The squared misses are 0, 1, 4, 25, 16, 9, 4 and 1 sixty-fourths.
    assert critic.brier == pytest.approx(60 / 64 / 8)
    three = critic.thresholds[2]
    assert (three.flagged.hits, three.caught.value, three.precision.value) == (3, 0.75, 1)
    linked = [(each.query, each.flagged.hits) for each in critic.thresholds]
    linked += [(each.query, each.failure.n) for each in critic.calibration]
    assert (len(critic.thresholds), len(critic.calibration)) == (7, 5)
    for query, count in linked:
        assert Selection.of(project, QueryDict(query)).runs.count() == count


def test_each_count_on_the_page_opens_that_many_pairs(admin_client, runs):
    page = admin_client.get(PAGE).content.decode()

    counts = re.findall(r'href="([^"]*/compare/pairs[^"]*)">(?:<b>)?(\d+)(?:<| pairs)', page)
    assert len(counts) >= 14
    for url, count in counts:
        assert admin_client.get(html.unescape(url)).context["page"].paginator.count == int(count)


@pytest.mark.parametrize("path", ["", "/pairs", "/critic"])
def test_names_stay_text(admin_client, runs, path):
    page = admin_client.get(PAGE + path, SIDES).content.decode()
    assert ("&lt;b&gt;v1" in page, "<b>v1" in page, "<i>hard" in page) == (True, False, False)


def test_what_it_costs_is_on_the_page(admin_client, project):
    for variant, steps in zip(SIDES.values(), (4, 6), strict=True):
        make_run(project, variant=variant, task_id="1", outcome="success", agent_steps=steps)

    assert "+50%" in admin_client.get(PAGE, SIDES).text


def test_query_counts_do_not_grow_with_the_pairs(admin_client, project, runs):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for path in ("", "/pairs", "/critic"):
                admin_client.get(PAGE + path, SIDES)
        return len(captured)

    few = queries()
    for task, variant in product(range(6), SIDES.values()):
        make_run(project, variant=variant, task_type=f"{task}", task_id="1", outcome="success")
    assert queries() == few


def test_with_one_variant_the_page_offers_a_date_and_says_what_to_send(admin_client, project):
    make_run(project)
    page = admin_client.get(PAGE).text
    assert ('name="split"' in page, "task.variant" in page) == (True, True)


@pytest.mark.parametrize("part", ["metrics", "usage"])
def test_the_address_of_a_former_panel_leads_to_the_page(admin_client, runs, part):
    answer = admin_client.get(f"{PAGE}/{part}", SIDES, follow=True)
    assert answer.request["PATH_INFO"] == PAGE
    assert answer.wsgi_request.GET.dict() == SIDES
