"""The official MCP client against a real server, in the stateless protocol and in the older one."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.issues_app.issues.helpers import failing, group, several, working
from traces_app.access.keys import create_key
from traces_app.access.roles import Scope


async def session(url, key, mode, calls):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        listed = (await client.list_tools()).tools
        results = {name: await client.call_tool(name, given) for name, given in calls.items()}
        return client.protocol_version, listed, results


def test_it_lists_and_calls_every_tool(project, live_server):
    bad = several(4, variant="old")
    retried = failing(variant="old", outcome="success").call("pay", {"n": 2}).say("Paid.")
    group(project, *bad, retried, *several(4, working, variant="new"))
    key, trace_id = create_key(project, Scope.REVIEW, "assistant"), bad[0].trace_id
    calls = {
        "list_issues": {"status": "all"},
        "get_issue_brief": {"issue": 1},
        "find_recoveries": {"tool": "pay", "error": "The card of order 7 has expired"},
        "search_runs": {"words": "expired", "filters": {"issue": 1}},
        "get_transcript": {"trace_id": trace_id},
        "get_step": {"trace_id": trace_id, "step": 2},
        "get_metrics": {"by": "variant"},
        "compare": {"baseline": "old", "candidate": "new"},
        "comment_on_issue": {"issue": 1, "text": "The card is never refreshed."},
        "resolve_issue": {"issue": 1, "variant": "new"},
    }

    for mode, expected_version in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
        with ThreadPoolExecutor() as pool:  # browser tests may have left a loop in this thread
            talk = session(f"{live_server.url}/mcp", key, mode, calls)
            version, listed, results = pool.submit(asyncio.run, talk).result()

        assert version == expected_version
        assert [tool.name for tool in listed] == list(calls)
        assert all(tool.description and tool.input_schema["properties"] for tool in listed)
        assert [each.content for each in results.values() if each.is_error] == []
        texts = {name: result.content[0].text for name, result in results.items()}
        assert texts.pop("get_issue_brief").startswith("# Issue 1: `pay fails")
        answers = {name: json.loads(text) for name, text in texts.items()}
        assert [(row["id"], row["runs"]) for row in answers["list_issues"]["results"]] == [(1, 4)]
        assert answers["find_recoveries"]["failed_calls"] == 5
        found = {run["trace_id"] for run in answers["search_runs"]["results"]}
        assert found == {script.trace_id for script in bad}
        assert [step["kind"] for step in answers["get_transcript"]["steps"]] == [
            "user",
            "tool",
            "final",
        ]
        assert answers["get_transcript"]["issues"] == [1]
        assert "has expired" in answers["get_step"]["error"]
        success = {
            each["key"]: each["success"]["value"] for each in answers["get_metrics"]["groups"]
        }
        assert success == {"old": 0.2, "new": 1}
        assert (answers["compare"]["baseline_runs"], answers["compare"]["candidate_runs"]) == (5, 4)
        assert answers["comment_on_issue"]["author"] == "assistant (key)"
        assert answers["resolve_issue"]["status"] == "resolved"

    assert project.issues.get().resolved_in == "new"
