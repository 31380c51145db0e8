"""Replays exported failures against the refund agent, and fails while the fault is still there.

misstep export --format cases --finding ignored_error examples/regression/cases.jsonl
AGENT_VERSION=before pytest examples/regression    # fails
AGENT_VERSION=after pytest examples/regression     # passes
"""

import json
import os
from pathlib import Path

import pytest
from refund_agent import agent
from stand_ins import StandInTools, read_cases

CASES = read_cases(Path(os.environ.get("CASES", Path(__file__).with_name("cases.jsonl"))))
VERSION = os.environ.get("AGENT_VERSION", "after")


def refund(order):
    return json.dumps({"refunded": order})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["task_id"] or case["trace_id"])
def test_the_customer_is_refunded_though_the_payment_service_fails(case):
    tools = StandInTools(case, otherwise={"issue_refund": refund})

    answer = agent(case["request"], tools.call, VERSION)

    # Judge by what happened to the tools, never by the agent's own word.
    assert not tools.unused, "The agent left out a call, so it may not have met the failure."
    recorded = [finding["message"] for finding in case["went_wrong"]["findings"]]
    assert not tools.still_failing, f"It answered {answer!r}. When recorded: {recorded}"
