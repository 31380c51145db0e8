import threading

from ingest.storage import store_traces, waking
from tests.ingest.otlp.requests import span, traces


def test_only_a_trace_that_is_due_wakes_the_analysis(project, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks() as callbacks:
        store_traces(project, traces(span(2)))
        store_traces(project, traces(span(1, trace=2)), from_file=True)
    assert callbacks == []
    with django_capture_on_commit_callbacks() as callbacks:
        store_traces(project, traces(span(1)))
    assert callbacks == [waking.wake_soon]


def test_a_stuck_broker_holds_up_nobody_and_the_last_call_is_not_lost(monkeypatch):
    entered, released = threading.Semaphore(0), threading.Event()

    def stuck():
        entered.release()
        released.wait(30)
        raise ConnectionError

    monkeypatch.setattr(waking, "wake_analysis", stuck)
    monkeypatch.setattr(waking, "_PAUSE_SECONDS", 0)
    waking.wake_soon()
    assert entered.acquire(timeout=30)
    for _ in range(100):
        waking.wake_soon()
    released.set()
    assert entered.acquire(timeout=30)
    assert not entered.acquire(timeout=0.05)
