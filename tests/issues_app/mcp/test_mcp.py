"""`POST /mcp`: what a key may do, how large answers get, and what a mistake is told."""

import json

import pytest
from django.test import Client

from issues_app.mcp.methods import TOOLS
from issues_app.mcp.tool import MAX_ANSWER_BYTES
from tests.cast import Script, record
from tests.issues_app.issues.helpers import group, several
from tests.people import key_holder, member
from traces_app.models import IssueEvent, Project


def send(client, method, params=None, **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/mcp", message, "application/json", headers=headers)


def call(client, name, /, **arguments):
    result = send(client, "tools/call", {"name": name, "arguments": arguments}).json()["result"]
    return result["isError"], result["content"][0]["text"]


def answer(client, name, /, **arguments):
    is_error, text = call(client, name, **arguments)
    assert not is_error, text
    assert len(text.encode()) <= MAX_ANSWER_BYTES
    return json.loads(text)


def test_a_key_sees_only_its_own_project(project):
    scripts = several(3, error="canary {}", variant="canary", type="canary")
    [issue] = group(project, *scripts)
    outsider = key_holder(Project.objects.create(name="other"), "admin")
    given = {"issue": 1, "trace_id": scripts[0].trace_id, "step": 2, "tool": "pay", "text": "Hi"}
    given |= {"split": "2026-01-01"}

    def everything(client):
        return {
            name: call(client, name, **{k: given[k] for k in tool.__struct_fields__ if k in given})
            for name, tool in TOOLS.items()
        }

    seen = everything(outsider)
    assert "canary" not in str(seen)
    refused = {name for name, (is_error, _) in seen.items() if is_error}
    assert refused >= {"get_issue_brief", "get_transcript", "get_step", "resolve_issue"}
    assert list(issue.events.values_list("kind", flat=True)) == ["opened"]
    assert sum("canary" in text for _, text in everything(key_holder(project)).values()) >= 8


def test_a_read_key_cannot_write(project):
    group(project, *several(3))
    reader = key_holder(project, "read")

    listed = {tool["name"] for tool in send(reader, "tools/list").json()["result"]["tools"]}
    refusals = [
        call(reader, "resolve_issue", issue=1),
        call(reader, "comment_on_issue", issue=1, text="Hi"),
    ]

    assert TOOLS.keys() - listed == {"resolve_issue", "comment_on_issue"}
    assert all(is_error and "scope `review`" in text for is_error, text in refusals)
    assert (project.issues.get().status, IssueEvent.objects.count()) == ("open", 1)


def test_only_a_key_that_may_read_gets_in(project):
    unknown = Client(headers={"Authorization": "Bearer msk_unknown"})
    clients = (Client(), member(project, "admin"), unknown, key_holder(project, "ingest"))
    assert [send(each, "tools/list").status_code for each in clients] == [401, 401, 401, 403]
    assert send(key_holder(project), "ping", Origin="http://elsewhere.test").status_code == 403


def test_a_long_run_and_a_long_step_are_read_whole_in_pages(project):
    result = "".join(f"{number}\x01😀" for number in range(2_000))
    script = Script("😀" * 300, outcome="failure").call("read", {}, result)
    for number in range(70):
        script.call("write", {"text": f"{number}{'😀' * 300}"}, error="😀" * 300)
    trace_id, client = record(project, script).trace_id, key_holder(project, "read")

    numbers, page = [], {"next_step": 1}
    while "next_step" in page:
        page = answer(client, "get_transcript", trace_id=trace_id, from_step=page["next_step"])
        numbers += [step["number"] for step in page["steps"]]
    text, page = "", {"next_offset": 0}
    while "next_offset" in page:
        page = answer(client, "get_step", trace_id=trace_id, step=2, offset=page["next_offset"])
        text += page.get("result", "")

    assert numbers == list(range(1, 73))
    assert text == result


def test_a_search_is_read_in_pages(project):
    scripts = several(5)
    record(project, *scripts)
    client = key_holder(project, "read")
    first = answer(client, "search_runs", limit=3)
    rest = answer(client, "search_runs", limit="3", offset=first["next_offset"])
    found = [run["trace_id"] for run in first["results"] + rest["results"]]
    assert sorted(found) == [script.trace_id for script in scripts]
    assert "next_offset" not in rest


def test_a_mistake_is_told_how_to_put_it_right(project):
    group(project, *(scripts := several(3)))
    client, run = key_holder(project), {"trace_id": scripts[0].trace_id}
    mistakes = [
        ("get_issue_brief", {}, "missing required field `issue`"),
        ("get_issue_brief", {"issue": 9}, "no issue 9"),
        ("search_runs", {"query": "x"}, "takes: words, filters"),
        ("search_runs", {"limit": 500}, "<= 50"),
        ("search_runs", {"sort": "luck"}, "sort: Choose one of"),
        ("search_runs", {"filters": {"tasktype": "x"}}, "no filter 'tasktype'"),
        ("get_metrics", {"filters": {"since": "soon"}}, "since"),
        ("get_transcript", {"trace_id": "a\0b"}, "trace"),
        ("get_transcript", run | {"from_step": 4}, "has 3 steps"),
        ("get_step", run | {"step": 4}, "has 3 steps"),
        ("compare", {"baseline": "a", "candidate": "b"}, "variant"),
        ("compare", {"split": "soon"}, "split"),
        ("comment_on_issue", {"issue": 1, "text": " "}, "A comment has 1 to"),
    ]
    told = [(call(client, name, **given), words) for name, given, words in mistakes]
    assert [(text, words) for (failed, text), words in told if not (failed and words in text)] == []


META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
STATELESS = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}


@pytest.mark.parametrize(
    ("method", "params", "headers", "status", "code"),
    [
        ("resources/list", {}, {}, 200, -32601),
        ("tools/call", {"name": ["drop"]}, {}, 200, -32602),
        ("tools/list", [], {}, 400, -32600),
        ("tools/list", {}, STATELESS, 400, -32602),
        ("tools/call", {"_meta": META, "name": "list_issues"}, STATELESS, 400, -32020),
        ("tools/list", {"_meta": META}, {"MCP-Protocol-Version": "2099-01-01"}, 400, -32022),
        ("initialize", {"_meta": META}, STATELESS | {"Mcp-Method": "initialize"}, 404, -32601),
        ("ping", {"padding": "x" * 2**20}, {}, 413, -32600),
    ],
)
def test_a_bad_message_gets_the_protocols_error(project, method, params, headers, status, code):
    response = send(key_holder(project), method, params, **headers)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_an_older_client_gets_its_own_version_and_no_stream(project):
    client = key_holder(project)
    result = send(client, "initialize", {"protocolVersion": "2025-03-26"}).json()["result"]
    assert result["protocolVersion"] == "2025-03-26"
    assert client.get("/mcp").status_code == 405
    assert client.post("/mcp", "{", "application/json").json()["error"]["code"] == -32700
