import pytest

from ingest.storage import store_traces
from metrics_app import tasks
from metrics_app.analysis import analyse_next_batch, claims
from tests.cast import Script
from traces_app.database.pending import status


def arrive(project):
    store_traces(project, Script().call("get_order", {"id": 7}).say("Done.").request())


def test_one_message_clears_a_backlog_of_several_batches(project, monkeypatch):
    monkeypatch.setattr(claims, "_BATCH_TRACES", 2)
    for _ in range(5):
        arrive(project)

    tasks.analyse_pending()

    assert (status(project).runs, status(project).pending_runs) == (5, 0)


def test_a_batch_leaves_half_of_a_backlog_to_other_workers(project, monkeypatch):
    monkeypatch.setattr(claims, "_SMALL_BATCH_SPANS", 1)
    for _ in range(4):
        arrive(project)

    assert [analyse_next_batch() for _ in range(4)] == [2, 1, 1, 0]


@pytest.mark.parametrize(("small_batch", "runs"), [(100, 1), (1, 2)])
def test_what_arrives_during_a_batch_is_left_to_its_own_message_unless_it_fills_one(
    project, transactional_db, monkeypatch, small_batch, runs
):
    def batch_during_which_one_arrives():
        analysed = analyse_next_batch()
        if project.traces.count() == 1:
            arrive(project)
        return analysed

    monkeypatch.setattr(claims, "_SMALL_BATCH_SPANS", small_batch)
    monkeypatch.setattr("ingest.storage.writing.wake_soon", lambda spans: None)
    monkeypatch.setattr(tasks, "analyse_next_batch", batch_during_which_one_arrives)
    arrive(project)

    tasks.analyse_pending()

    assert (status(project).runs, status(project).pending_runs) == (runs, 2 - runs)
