import threading
from contextlib import ExitStack

import pytest

from ingest.otlp import admission
from ingest.otlp.admission import Gate, OverloadError


@pytest.fixture
def gate(settings, monkeypatch):
    settings.MAX_CONCURRENT_REQUESTS, settings.MAX_REQUEST_BYTES = 3, 100
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 0)
    return Gate()


def fill(gate, stack):
    return [stack.enter_context(gate.admit()) for _ in range(3)]


def test_requests_and_bytes_are_bounded_and_given_back(gate):
    for _ in range(2):
        with ExitStack() as stack:
            first, second, third = fill(gate, stack)
            with pytest.raises(OverloadError, match="3 requests"), gate.admit():
                pass
            first(10)
            first(100)
            second(100)
            with pytest.raises(OverloadError, match="MISSTEP_MAX_REQUEST_BYTES"):
                third(1)


def test_a_burst_waits_its_turn(gate, monkeypatch):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 30)
    stack = ExitStack()
    fill(gate, stack)
    threading.Timer(0.02, stack.close).start()
    with gate.admit() as reserve:
        assert reserve(100) is None


def test_lasting_overload_is_refused_without_waiting(gate, monkeypatch):
    monkeypatch.setattr(admission, "CALM_SECONDS", 60)
    with ExitStack() as stack:
        fill(gate, stack)
        with pytest.raises(OverloadError), gate.admit():
            pass
        monkeypatch.setattr(admission, "PATIENCE_SECONDS", 30)
        room = threading.Timer(10, stack.close)  # would let a waiting request in
        room.start()
        with pytest.raises(OverloadError), gate.admit():
            pass
        room.cancel()
