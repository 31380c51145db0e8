import threading

import pytest

from ingest.storage import store_traces, waking
from tests.ingest.otlp.requests import span, traces


def test_only_a_trace_that_is_due_wakes_the_analysis(project, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks() as callbacks:
        store_traces(project, traces(span(2)))
        store_traces(project, traces(span(1, trace=2)), from_file=True)
    assert callbacks == []
    with django_capture_on_commit_callbacks() as callbacks:
        store_traces(project, traces(span(1)))
    assert len(callbacks) == 1


@pytest.mark.parametrize(("spans", "pause"), [(1, 0), pytest.param(500, 60, id="large requests")])
def test_a_stuck_broker_holds_up_nobody_and_the_last_call_is_not_lost(monkeypatch, spans, pause):
    entered, released = threading.Semaphore(0), threading.Event()

    def stuck():
        entered.release()
        released.wait(30)
        raise ConnectionError

    monkeypatch.setattr(waking, "wake_analysis", stuck)
    monkeypatch.setattr(waking, "_PAUSE_SECONDS", pause)
    monkeypatch.setattr(waking, "_SHORT_PAUSE_SECONDS", 0)
    waking.wake_soon(spans)
    assert entered.acquire(timeout=30)
    for _ in range(100):
        waking.wake_soon(spans)
    released.set()
    assert entered.acquire(timeout=30)
    assert not entered.acquire(timeout=0.05)
    monkeypatch.setattr(waking, "_PAUSE_SECONDS", 0)
    waking.wake_soon(500)  # so that the thread is not left in a long pause
    assert entered.acquire(timeout=30)
