"""The new turns of a long conversation wait, and share one analysis."""

from datetime import timedelta

import pytest
from django.db.models import F

from ingest.storage import store_traces
from metrics_app.analysis import analyse_next_batch, claims, drain, postponing
from tests.cast import NOON, Script, record
from tests.people import key_holder
from traces_app.database.pending import queue_all, status
from traces_app.models import Trace


def turn(number, conversation="c1", **task):
    at, attributes = NOON + timedelta(minutes=number), {"gen_ai.conversation.id": conversation}
    return Script(f"turn {number}", at=at, attributes=attributes, **task).say("Yes.")


def send(project, *turns):
    """As a worker sees turns that come one at a time."""
    for each in turns:
        store_traces(project, each.request())
        analyse_next_batch()


def let_time_pass(seconds):
    ago = timedelta(seconds=seconds)
    Trace.objects.update(due_at=F("due_at") - ago, last_received_at=F("last_received_at") - ago)


@pytest.fixture(autouse=True)
def long_run(project, monkeypatch):
    """Three turns of two spans, which make the next ones wait for a minute."""
    monkeypatch.setattr(postponing, "LONG_RUN_SPANS", 6)
    monkeypatch.setattr(postponing, "WAIT_PER_SPAN", timedelta(seconds=10))
    monkeypatch.setattr(claims, "_BATCH_TRACES", 2)
    send(project, turn(0, trial=1), turn(1), turn(2))
    assert project.runs.get().span_count == 6


def test_turns_wait_in_proportion_to_the_run_and_share_one_analysis(project):
    send(project, *map(turn, range(3, 8)))
    let_time_pass(30)
    assert (analyse_next_batch(), status(project).pending_runs) == (0, 5)

    let_time_pass(30)
    assert (analyse_next_batch(), project.runs.get().span_count) == (5, 16)

    send(project, turn(8))
    let_time_pass(70)
    assert (analyse_next_batch(), status(project).pending_runs) == (0, 1)


def test_a_turn_after_a_pause_does_not_wait(project):
    let_time_pass(60)
    send(project, turn(3))
    assert project.runs.get().span_count == 8


def test_another_conversation_in_the_batch_does_not_wait(project):
    store_traces(project, turn(3).request())
    send(project, turn(0, "c2"))
    assert sorted(project.runs.values_list("span_count", flat=True)) == [2, 6]


def test_a_command_does_not_wait(project):
    send(project, turn(3))
    assert record(project, turn(4)).span_count == 10


def test_asking_for_the_status_ends_the_wait(project):
    send(project, turn(3))
    answer = key_holder(project).get(f"/api/v1/projects/{project.name}/status").json()
    assert (answer["pending_runs"], analyse_next_batch()) == (1, 1)
    assert project.runs.get().span_count == 8


def test_an_outcome_goes_to_the_run_that_a_postponed_turn_starts(project):
    send(project, turn(3, trial=2))
    address = f"/api/v1/projects/{project.name}/conversations/c1/outcome"
    key_holder(project).put(address, {"outcome": "failure"}, "application/json")
    drain(project)
    assert dict(project.runs.values_list("trial", "outcome")) == {1: "unknown", 2: "failure"}


def test_reanalysis_takes_a_conversation_in_one_batch(project):
    queue_all(project)
    assert (analyse_next_batch(), status(project).pending_runs) == (3, 0)
