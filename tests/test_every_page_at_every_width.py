"""Opens every page with long names in it, and checks its layout on a phone, a tablet and a laptop.

Set SCREENSHOTS to a folder to get a picture of each page at each width.
"""

import os
import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from issues_app.issues.jobs import group_issues
from projects_app.accounts.invitations import invite
from projects_app.accounts.links import password_reset_path
from tests.cast import NOON, Script, record
from tests.people import member
from tests.review_app.causes.helpers import review, run_of
from tests.test_access_to_every_url import PAGES, SITE
from tests.thorough import IS_THOROUGH
from traces_app.access.keys import create_key
from traces_app.access.roles import Role, Scope
from traces_app.entries.causes import add_cause
from traces_app.models import Membership, Project
from traces_app.vocabulary import CauseGroup

WIDTHS = (1280, 768, 390) if IS_THOROUGH else (1280, 390)
FIND_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
IS_SETTLED = """() => !document.querySelector(".htmx-request, .htmx-settling")
    && [...document.querySelectorAll("[data-chart]")].every((chart) => !chart.clientWidth
        || Math.round(chart.querySelector("svg")?.getAttribute("width")) === chart.clientWidth)"""

TASK_TYPE = "international_refund_with_currency_conversion_and_approval"
TOOL = "mcp__billing_platform__issue_partial_refund_to_original_payment_method"
AGENT = "SeniorBillingEscalationSpecialistAgentForEurope"
VARIANTS = ["gpt-4o-2024-08-06-temperature-0.2-prompt-v17", "claude-with-critic-and-retrieval-v18"]
PERSON = "maximiliane.featherstonehaugh@subsidiary.example.com"

# Each route of the access tables that shows a page, with the query strings to open it with.
WALK = {
    "": ["", "outcome=unknown"],
    "task-type": [f"task_type={TASK_TYPE}"],
    "agents": [f"variant={VARIANTS[0]}&since=2026-03-01&until=2026-03-30"],
    "tools": [""],
    "compare": [""],
    "compare/pairs": [f"baseline={VARIANTS[0]}&candidate={VARIANTS[1]}"],
    "runs": [f"step=tool:{TOOL},failure:(any)", "since=soon"],
    "runs/trials": [f"task_type={TASK_TYPE}&task_id={TASK_TYPE}-0"],
    "runs/<trace_id>": [""],
    "runs/<trace_id>/compare": [""],
    "runs/<trace_id>/waterfall": [""],
    "review": ["mode=review&outcome=success"],  # an empty queue, or it would lead to a run
    "review/<trace_id>": ["mode=review", "mode=grade"],
    "review/<trace_id>/compare": ["mode=review"],
    "review/<trace_id>/waterfall": ["mode=review"],
    "issues": ["", "state=verified"],
    "issues/<number>": [""],
    "issues/alerts": [""],
    "issues/monitors": [""],
    "issues/channels": [""],
    "causes": [""],
    "causes/notes": [""],
    "causes/agreement": [""],
    "causes/similar/<trace_id>": [""],
    "causes/records": [""],
    "causes/list": ["edit=loop"],
    "setup": [""],
    "setup/imports": [""],
    "setup/waiting": [""],
    "settings": [""],
    "settings/task-types": [""],
    "settings/task-types/edit": [f"task_type={TASK_TYPE}"],
    "settings/judging": [""],
    "settings/checks": [""],
    "settings/checks/edit": [f"name={TASK_TYPE}"],
    "settings/judge": [""],
    "settings/prices": [""],
    "settings/privacy": [""],
    "settings/members": [""],
    "settings/members/<pk>": [""],
    "/projects": [""],
    "/accounts": [""],
    "/password": [""],
    "/join/<token>": [""],
    "/reset/<uidb64>/<token>": [""],
    "/sign-in": [""],
}
NOT_WALKED = {
    "/api/docs",  # Swagger UI's own layout
    "review/<trace_id>/ahead",  # the next run of the queue, fetched in the background
    "/sign-in/<token>",  # shows the sign-in page
}


def run(number):
    """Two variants try six tasks twice, over three weeks. Some runs fail, loop or hand off."""
    task, failed = number // 4, number % 4 == 0 or number % 7 == 1
    script = Script(
        f"Please refund order {number}: https://shop.example.com/orders/{'0123456789' * 6}",
        at=NOON + timedelta(days=number * 5 % 24),
        attributes={"gen_ai.agent.name": AGENT},
        type=TASK_TYPE if task < 4 else f"{TASK_TYPE}_{task}",
        id=f"{TASK_TYPE}-{task}",
        variant=VARIANTS[number % 2],
        outcome="unknown" if number > 21 else "failure" if failed else "success",
        expected_actions=[TOOL, f"{TOOL}_receipt"],
    )
    for _ in range(4 if number % 8 == 0 else 1):
        script.call(TOOL, {"reason": TASK_TYPE * 3, "try": number}, error=failed and f"No {TOOL}")
    return script.call(f"transfer_to_{AGENT}_agent", {"message": "Refund it."}).say("It is done.")


@pytest.fixture
def addresses(db):
    """Fills a project. Gives its admin's client, and a function from a route to its path."""
    project = Project.objects.create(name="customer-support-agent-production-europe")
    admin = member(project, "admin", PERSON)
    check = {"name": TASK_TYPE, "kind": "requires", "tool": f"{TOOL}_lookup", "before": TOOL}
    added = admin.post(f"/api/v1/projects/{project.name}/checks", check, "application/json")
    assert added.status_code == 201
    project.refresh_from_db()
    scripts = [run(number) for number in range(24)]
    first = record(project, *scripts)
    project.runs.update(tools_offered=12, interventions=1, first_intervention=2)
    for number, script in enumerate(scripts):
        project.runs.filter(trace_id=script.trace_id).update(scores={TASK_TYPE: number / 24})
    cause = add_cause(
        project, "Misread the refund policy for marketplace orders", CauseGroup.MEMORY
    )
    review(first, cause.key, step=2, by=PERSON, note=TOOL)
    review(first, "loop", step=3, by=f"2{PERSON}")
    review(run_of(project, scripts[4]), cause.key, step=2, by=PERSON)
    review(run_of(project, scripts[12]), step=2, by=PERSON, note=f"{TOOL} was called too early.")
    group_issues(project)
    project.issues.update(assignee=admin.user, tracker_url=f"https://example.com/{TOOL}")
    project.views.create(name="Failures of the new prompt in production, last week", query="q=a")
    create_key(project, Scope.INGEST, TASK_TYPE)
    verdicts = f"trace_id,outcome\n{scripts[2].trace_id},success\n{'f' * 32},failure\n"
    upload = {"files": SimpleUploadedFile(f"{TASK_TYPE}.csv", verdicts.encode())}
    admin.post(f"/p/{project.name}/upload", upload)
    User.objects.update(is_superuser=True)
    other = member(project, "viewer", f"3{PERSON}").user
    leaver = Membership.objects.get(user=other)
    paths = {
        "settings/members/<pk>": f"/p/{project.name}/settings/members/{leaver.pk}",
        "/join/<token>": invite(project, Role.REVIEWER, admin.user, PERSON),
        "/reset/<uidb64>/<token>": password_reset_path(other),
    }

    def path_of(route):
        path = route if route.startswith("/") else f"/p/{project.name}/{route}"
        return paths.get(route) or re.sub("<.*?>", "1", path.replace("<trace_id>", first.trace_id))

    return admin, path_of


def faults_at_each_width(page, name=""):
    faults = set()
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        page.wait_for_function(IS_SETTLED)
        faults |= {(width, *fault) for fault in page.evaluate(FIND_FAULTS)}
        if name and (folder := os.environ.get("SCREENSHOTS")):
            page.screenshot(
                path=f"{folder}/{re.sub(r'[^a-z]+', '-', name)}-{width}.png", full_page=True
            )
    return sorted(faults)


def shows_a_page(client: Client, path):
    response = client.get(path)
    return response.status_code == 200 and response.getvalue().lstrip()[:9].lower() == b"<!doctype"


def test_every_page_fits_every_width(addresses, live_server, new_context):
    admin, path_of = addresses
    readable = [route for route, methods in PAGES.items() if "GET" in methods] + list(SITE)
    others = set(readable) - set(WALK) - NOT_WALKED - {"/api/schema"}
    missing = [route for route in others if shows_a_page(admin, path_of(route))]

    context = new_context(timezone_id="UTC", bypass_csp=True)  # for the checks' own scripts
    context.add_cookies(
        [
            {"name": name, "value": each.value, "url": live_server.url}
            for name, each in admin.cookies.items()
        ]
    )
    page, report = context.new_page(), [f"{route} is a page: add it to WALK" for route in missing]
    for route, queries in WALK.items():
        if route == "/sign-in":
            context.clear_cookies()
        for query in queries:
            response = page.goto(f"{live_server.url}{path_of(route)}?{query}")
            if response.status != (400 if query == "since=soon" else 200):
                report.append(f"{route}?{query} answered {response.status}")
            faults = faults_at_each_width(page, f"{route or 'overview'} {query[:12]}")
            report += [
                f"{route}?{query[:20]} at {width}: {check}: {what}" for width, check, what in faults
            ]
    page.close()
    assert not report, "\n".join(report)


_WORDS = "a column of ordinary words"


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        pytest.param(f"<p>{_WORDS}</p>", set(), id="sound"),
        pytest.param("<p style='width: 500px'>wide</p>", {"scrolls sideways"}, id="a wide page"),
        pytest.param(
            "<div style='overflow: auto'><p style='width: 500px'>wide</p></div>",
            {"scrolls sideways"},
            id="a wide table",
        ),
        pytest.param(
            f"<p style='margin-bottom: -2em'>{_WORDS}</p><p>{_WORDS}</p>",
            {"overlaps"},
            id="overlap",
        ),
        pytest.param(
            f"<p style='width: 1em; overflow-wrap: anywhere'>{_WORDS}</p>",
            {"squeezed"},
            id="a letter a line",
        ),
        pytest.param(
            f"<p style='width: 0; overflow: hidden; white-space: nowrap'>{_WORDS}</p>",
            {"squeezed"},
            id="cut to nothing",
        ),
    ],
)
def test_each_check_can_fail(page, markup, found):
    page.set_content(f"<!doctype html>{markup}")
    assert {check for _, check, _ in faults_at_each_width(page)} == found
