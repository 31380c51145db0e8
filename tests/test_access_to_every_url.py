"""Tries every route with every method and role, against the tables below.

The tables are written by hand, because a role that was read from its view could never be too low.
A new route needs a row.
"""

import re
from dataclasses import dataclass

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from tests.cast import Script, record
from tests.people import key_holder, member
from tests.thorough import IS_THOROUGH
from traces_app.access.roles import Role
from traces_app.models import Project

CANARY = "canary-customer-data"
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
VIEWER, REVIEWER, ADMIN = Role

# Routes outside any project.
SITE = {
    "/v1/traces": "sender",
    "/v1/logs": "sender",
    "/v1/traces/v1/traces": "sender",
    "/v1/traces/v1/logs": "sender",
    "/v1/": "sender",
    "/mcp": "a key that may read",
    "/healthz": "anyone",
    "/readyz": "anyone",
    "/metrics": "operator",
    "/": "signed in",
    "/projects": "signed in",
    "/accounts": "operator",
    "/sign-in": "anyone",
    "/sign-in/<token>": "anyone",  # tried with a wrong token, like the other two
    "/join/<token>": "invited",
    "/reset/<uidb64>/<token>": "anyone",
    "/sign-on": "anyone",
    "/sign-on/callback": "anyone",
    "/sign-on/connect": "signed in",
    "/sign-out": "signed in",
    "/password": "signed in",
    "/api/schema": "anyone",
    "/api/docs": "anyone",
}
# Below /p/<project>/: each method that the route takes, with the lowest role that may use it.
PAGES = {
    "": "GET viewer",
    "task-type": "GET viewer",
    "agents": "GET viewer",
    "tools": "GET viewer",
    "tools/settings": "POST admin",
    "panels/fix-first": "GET viewer",
    "panels/likely-failures": "GET viewer",
    "panels/after-calls": "GET viewer",
    "panels/suggestions": "GET viewer",
    "panels/origins": "GET viewer",
    "panels/tools": "GET viewer",
    "panels/actions": "GET viewer",
    "panels/compounding": "GET viewer",
    "panels/consistency": "GET viewer",
    "compare": "GET viewer",
    "compare/pairs": "GET viewer",
    "compare/critic": "GET viewer",
    "compare/metrics": "GET viewer",
    "compare/usage": "GET viewer",
    "runs": "GET viewer",
    "runs/matching-steps": "GET viewer",
    "runs/views": "POST reviewer",
    "runs/views/<pk>/delete": "POST reviewer",
    "runs/trials": "GET viewer",
    "runs/<trace_id>": "GET viewer",
    "runs/<trace_id>/compare": "GET viewer",
    "runs/<trace_id>/waterfall": "GET viewer",
    "runs/<trace_id>/steps": "GET viewer",
    "runs/<trace_id>/steps/<number>": "GET viewer",
    "runs/<trace_id>/steps/<number>/<part>.txt": "GET viewer",
    "runs/<trace_id>/spans/<span_id>": "GET viewer",
    "runs/<trace_id>/spans/<span_id>.json": "GET viewer",
    "runs/<trace_id>/briefing": "GET viewer",
    "runs/<trace_id>/search": "GET viewer",
    "runs/<trace_id>/changes": "GET viewer",
    "review": "GET reviewer",
    "review/draw": "POST reviewer",
    "review/undo": "POST reviewer",
    "review/unskip": "POST reviewer",
    "review/cause": "POST reviewer",
    "review/<trace_id>": "GET viewer",
    "review/<trace_id>/compare": "GET viewer",
    "review/<trace_id>/waterfall": "GET viewer",
    "review/<trace_id>/ahead": "GET reviewer",
    "review/<trace_id>/save": "POST reviewer",
    "review/<trace_id>/grade": "POST reviewer",
    "review/<trace_id>/skip": "POST reviewer",
    "review/<trace_id>/withdraw": "POST reviewer",
    "review/<trace_id>/final": "POST reviewer",
    "issues": "GET viewer",
    "issues/<number>": "GET viewer, POST reviewer",
    "issues/<number>/handover": "GET viewer",
    "issues/<number>/brief.md": "GET viewer",
    "issues/alerts": "GET viewer",
    "issues/monitors": "GET viewer, POST reviewer",
    "issues/monitors/<number>/delete": "POST reviewer",
    "issues/channels": "GET viewer, POST admin",
    "issues/channels/<number>/test": "POST admin",
    "issues/channels/<number>/delete": "POST admin",
    "panels/issues": "GET viewer",
    "runs/<trace_id>/issues": "POST reviewer",
    "causes": "GET viewer",
    "causes/notes": "GET viewer",
    "causes/notes/sort": "POST reviewer",
    "causes/agreement": "GET viewer",
    "causes/agreement/settle": "POST reviewer",
    "causes/similar": "GET viewer",
    "causes/similar/<trace_id>": "GET reviewer",
    "causes/similar/<trace_id>/offer": "GET reviewer",
    "causes/similar/<trace_id>/confirm": "POST reviewer",
    "causes/similar/<trace_id>/undo": "POST reviewer",
    "causes/records": "GET viewer",
    "causes/records/mute": "POST admin",
    "causes/list": "GET viewer",
    "causes/list/add": "POST reviewer",
    "causes/list/<key>/edit": "POST reviewer",
    "causes/list/<key>/merge": "POST reviewer",
    "causes/list/<key>/archive": "POST reviewer",
    "causes/list/<key>/restore": "POST reviewer",
    "upload": "POST reviewer",
    "export": "GET viewer",
    "setup": "GET viewer",
    "setup/imports": "GET viewer",
    "setup/imports/<pk>": "GET reviewer",
    "setup/imports/<pk>/confirm": "POST reviewer",
    "setup/imports/<pk>/discard": "POST reviewer",
    "setup/imports/<pk>/undo": "POST reviewer",  # an admin, if it deletes runs
    "setup/waiting": "GET viewer",
    "setup/waiting/discard": "POST reviewer",
    "setup/waiting/<pk>/discard": "POST reviewer",
    "setup/backlog": "GET viewer",
    "setup/first-run": "GET viewer",
    "setup/retry": "POST admin",
    "setup/keys": "POST admin",
    "setup/keys/<pk>": "POST admin",
    "settings": "GET viewer, POST admin",
    "settings/manual-labels": "POST admin",
    "settings/preview": "POST admin",
    "settings/task-types": "GET viewer",
    "settings/task-types/edit": "GET admin, POST admin",
    "settings/task-types/undo": "POST admin",
    "settings/task-types/discover": "POST reviewer",
    "settings/task-types/accept": "POST reviewer",
    "settings/task-types/accept/undo": "POST reviewer",
    "settings/judging": "GET viewer, POST admin",
    "settings/checks": "GET viewer",
    "settings/checks/edit": "GET reviewer, POST reviewer",
    "settings/checks/preview": "POST reviewer",
    "settings/checks/delete": "POST reviewer",
    "settings/judge": "GET admin, POST admin",
    "runs/<trace_id>/ask-judge": "POST reviewer",
    "settings/prices": "GET viewer, POST admin",
    "settings/privacy": "GET admin",
    "settings/privacy/redaction": "POST admin",
    "settings/privacy/retention": "POST admin",
    "settings/privacy/erase": "POST admin",
    "settings/privacy/reviews": "POST admin",
    "settings/privacy/delete": "POST admin",
    "settings/members": "GET admin, POST admin",
    "settings/members/<pk>": "GET admin, POST admin",
    "settings/invitations/<pk>": "POST admin",
}
# Below /api/v1/projects/<project>/, in the same form.
API = {
    "metrics": "GET viewer",
    "metrics/fix-first": "GET viewer",
    "metrics/actions": "GET viewer",
    "metrics/tools": "GET viewer",
    "metrics/recovery": "GET viewer",
    "metrics/compounding": "GET viewer",
    "metrics/consistency": "GET viewer",
    "metrics/handoffs": "GET viewer",
    "metrics/records": "GET viewer",
    "pilot": "GET viewer",
    "checks": "GET viewer, POST reviewer, PUT reviewer, PATCH reviewer",
    "checks/<name>": "GET viewer, PUT reviewer, DELETE reviewer",
    "check-preview": "POST reviewer",
    "task-types/discover": "POST reviewer",
    "task-types/proposals": "GET viewer",
    "task-types/accept": "POST reviewer",
    "task-types/accepted": "GET viewer",
    "task-types/undo": "POST reviewer",
    "status": "GET viewer",
    "runs": "GET viewer",
    "runs/<trace_id>": "GET viewer, PATCH reviewer, DELETE admin",
    "runs/<trace_id>/outcome": "PUT reviewer",
    "runs/<trace_id>/scores": "GET viewer, POST reviewer",
    "runs/<trace_id>/reviews": "GET viewer, POST reviewer",
    "conversations/<conversation_id>/outcome": "PUT reviewer",
    "conversations/<conversation_id>/scores": "POST reviewer",
    "samples": "GET viewer, POST reviewer",
    "causes": "GET viewer, POST reviewer",
    "causes/<key>": "GET viewer, PATCH reviewer",
    "causes/<key>/merge": "POST reviewer",
    "metrics/causes": "GET viewer",
    "metrics/agreement": "GET viewer",
    "notes": "GET viewer",
    "disagreements": "GET viewer",
    "issues": "GET viewer",
    "issues/<number>": "GET viewer, PATCH reviewer",
    "issues/<number>/brief": "GET viewer",
    "recoveries": "GET viewer",
    "issues/<number>/history": "GET viewer",
    "issues/<number>/comments": "GET viewer, POST reviewer",
    "issues/<number>/merge": "POST reviewer",
    "issues/<number>/runs/<trace_id>": "PUT reviewer, DELETE reviewer",
    "alerts": "GET viewer",
    "monitors": "GET viewer, POST reviewer",
    "monitors/<number>": "DELETE reviewer",
    "channels": "GET viewer, POST admin",
    "channels/<number>": "DELETE admin",
    "channels/<number>/test": "POST admin",
    "deliveries": "GET viewer",
    "similar": "GET viewer",
    "similar/undo": "POST reviewer",
    "runs/<trace_id>/similar": "GET viewer, POST reviewer",
    "runs/<trace_id>/reviews/sort": "POST reviewer",
    "runs/<trace_id>/reviews/final": "PUT reviewer",
    "imports": "GET viewer, POST reviewer",
    "imports/<pk>/preview": "GET reviewer",
    "imports/<pk>/confirm": "POST reviewer",
    "imports/<pk>/discard": "POST reviewer",
    "imports/<pk>/undo": "POST reviewer",
    "waiting-verdicts": "GET viewer, DELETE reviewer",
    "waiting-verdicts/<pk>": "DELETE reviewer",
    "export": "GET viewer",
    "setup": "GET viewer",
    "settings": "GET viewer, PATCH admin",
    "settings/privacy": "GET admin, PATCH admin",
    "settings/judge": "GET admin, PATCH admin",
    "runs/<trace_id>/opinion": "POST reviewer",
    "runs/<trace_id>/judge-prompt": "GET admin",
    "erase": "POST admin",
    "settings/manual-labels": "GET viewer, DELETE admin",
}
TABLE = (
    SITE
    | {f"/p/<project>/{path}": row for path, row in PAGES.items()}
    | {f"/api/v1/projects/<project>/{path}": row for path, row in API.items()}
)
# These also need an admin of the whole installation, which the tests of channels check.
FOR_OPERATORS = re.compile(r"(POST|DELETE) .*/channels(/<number>(/delete)?)?$")
# Signing in, and noting that a key was used or a sender refused.
BOOKKEEPING = re.compile(r'django_session|traces_app_tally|apikey" SET "last_used_at')


@dataclass
class Route:
    pattern: str
    view: object

    @property
    def is_in_project(self):
        return "<project>" in self.pattern

    @property
    def roles(self):
        row = TABLE.get(self.pattern, "GET admin")  # one test alone reports a missing row
        return {method: Role(role) for method, role in map(str.split, row.split(", "))}

    @property
    def usual_methods(self):
        return self.roles if self.pattern.startswith("/api/") else ("GET", "POST")

    def needs(self, method):
        """A method that the row leaves out is refused at least to all who may not write."""
        strictest = max(REVIEWER, *self.roles.values(), key=list(Role).index)
        return self.roles.get(method, strictest)


def walk(patterns, above="/"):
    for each in patterns:
        pattern = above + re.sub(r"[$^+]|/\?|(?<=<)\w+:", "", str(each.pattern))
        if isinstance(each, URLResolver):
            yield from walk(each.url_patterns, pattern)
        else:
            yield Route(pattern, each.callback)


ROUTES = list(walk(get_resolver().url_patterns))
IN_PROJECT = [route for route in ROUTES if route.is_in_project]


@pytest.fixture
def visit(project, settings):
    """Gives the response and the SQL that changed anything, which is then undone."""
    settings.LISTENS_ON_LOOPBACK = False
    script = Script(CANARY, type=CANARY, id="1", outcome="failure").call(CANARY).say(CANARY)
    values = {"project": project.name, "trace_id": record(project, script).trace_id}
    values |= {"span_id": script.spans[0].span_id.hex(), "pk": "0"}

    def send(client, method, route):
        url = re.sub(r"<(\w+)>", lambda part: values.get(part[1], "1"), route.pattern)
        body = "" if route.is_in_project else "{}"  # OTLP looks at the type of a body first
        with transaction.atomic(), CaptureQueriesContext(connection) as queries:
            response = client.generic(method, url, body, "application/json")
            transaction.set_rollback(True)
        changes = re.compile(r"\b(INSERT INTO|DELETE FROM|UPDATE \S+ SET)\b")
        writes = [each["sql"] for each in queries if changes.search(each["sql"])]
        return response, [sql for sql in writes if not BOOKKEEPING.search(sql)]

    return send


def is_refusal(response, statuses):
    sent_to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in")
    return sent_to_sign_in or response.status_code in statuses


def breaches(visit, client, attempts, open_to_them=(), refusals=(401, 403, 404, 405)):
    found = []
    for method, route in attempts:
        cookies = client.cookies.copy()
        response, writes = visit(client, method, route)
        client.cookies.update(cookies)  # as signing out was undone too
        let_in = not is_refusal(response, refusals) and TABLE.get(route.pattern) not in open_to_them
        if let_in or writes or CANARY.encode() in response.getvalue():
            found.append((method, route.pattern, response.status_code, writes))
    return found


def everything(routes=ROUTES):
    """A page takes other methods as it takes POST, and the API takes only those in the table."""
    return [
        (method, route)
        for route in routes
        for method in METHODS
        if IS_THOROUGH or not route.is_in_project or method in route.usual_methods
    ]


def test_the_tables_have_one_row_for_each_route():
    assert {route.pattern for route in ROUTES} == set(TABLE)


def test_the_table_lists_each_method_that_the_api_takes():
    views = [(route, route.view.cls) for route in IN_PROJECT if route.pattern.startswith("/api/")]
    taken = {route.pattern: {m for m in METHODS if hasattr(v, m.lower())} for route, v in views}
    assert taken == {route.pattern: set(route.roles) for route, _ in views}


@pytest.mark.parametrize("role", Role)
def test_the_role_in_the_table_is_enough(project, visit, role):
    client = member(project, role)
    allowed = [(m, route) for m, route in everything(IN_PROJECT) if route.roles.get(m) is role]
    allowed = [
        (m, route) for m, route in allowed if not FOR_OPERATORS.search(f"{m} {route.pattern}")
    ]
    answers = {(m, route.pattern): visit(client, m, route)[0] for m, route in allowed}
    assert answers
    assert [each for each, answer in answers.items() if is_refusal(answer, (401, 403, 405))] == []


def test_a_page_changes_nothing_with_a_method_that_the_table_leaves_out(project, visit):
    admin = member(project, "admin")
    left_out = [(m, route) for route in IN_PROJECT for m in ("GET", "POST") if m not in route.roles]
    writing = [(m, route) for m, route in left_out if visit(admin, m, route)[1]]
    # Some pages take a POST as a GET, and a GET may create the default causes.
    beyond_get = [r.pattern for m, r in writing if m == "GET" or not visit(admin, "GET", r)[1]]
    assert beyond_get == []


def test_the_walk_reaches_the_data_for_someone_who_may_see_it(project, visit):
    admin = member(project, "admin")
    responses = [visit(admin, "GET", route)[0] for route in IN_PROJECT]
    assert {response.status_code for response in responses} <= {200, 204, 302, 400, 404, 405}
    assert sum(CANARY.encode() in response.getvalue() for response in responses) >= 5


def test_nothing_is_read_or_changed_with_no_sign_in(visit):
    assert breaches(visit, Client(), everything(), {"anyone"}) == []


def test_nothing_is_read_or_changed_by_another_projects_admin(visit):
    outsider = member(Project.objects.create(name="other"), "admin")
    assert breaches(visit, outsider, everything(), {"anyone", "signed in"}) == []


def test_nothing_is_read_or_changed_with_another_projects_key(visit):
    outsider = key_holder(Project.objects.create(name="other"), "admin")
    assert breaches(visit, outsider, everything(IN_PROJECT)) == []


def test_a_key_for_sending_reads_nothing(project, visit):
    assert breaches(visit, key_holder(project, "ingest"), everything(IN_PROJECT)) == []


@pytest.mark.parametrize(
    ("holder", "given", "role"),
    [
        (member, "viewer", VIEWER),
        (member, "reviewer", REVIEWER),
        (key_holder, "read", VIEWER),
        (key_holder, "review", REVIEWER),
    ],
)
def test_too_low_a_role_reads_and_changes_nothing(project, visit, holder, given, role):
    beyond = [pair for pair in everything(IN_PROJECT) if not role.includes(pair[1].needs(pair[0]))]
    # A 404 is no refusal here: the view ran, and only missed the walk's made-up id.
    assert breaches(visit, holder(project, given), beyond, refusals=(403, 405)) == []


def test_a_session_cannot_be_used_from_another_site(project, visit):
    admin = Client(enforce_csrf_checks=True)
    admin.cookies = member(project, "admin").cookies
    assert breaches(visit, admin, [("POST", route) for route in IN_PROJECT]) == []


def test_a_project_that_is_not_theirs_looks_like_one_that_is_not_there(project):
    outsider = member(Project.objects.create(name="other"), "admin")
    for path in ("/p/{}/setup", "/api/v1/projects/{}/setup"):
        seen = [outsider.get(path.format(name)) for name in ("support", "missing", "a%00b")]
        assert [response.status_code for response in seen] == [404] * 3
