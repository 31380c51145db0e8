"""A forked process shares its parent's code, and neither its locks nor its signal handlers."""

import os
import signal
import sys
import time

import pytest

from misstep.system.forking import Fork
from misstep.system.locks import is_locked, try_lock


@pytest.mark.parametrize(
    ("function", "status"),
    [
        pytest.param(lambda: 3, 3, id="returns"),
        pytest.param(lambda: 1 / 0, 1, id="raises"),
        pytest.param(sys.exit, 1, id="exits"),
    ],
)
def test_it_ends_with_its_function(function, status):
    assert Fork("test", function, keep_fds=[]).wait() == status


def test_it_keeps_no_lock_and_no_signal_handler_of_its_parent(tmp_path):
    heard, said = os.pipe()

    def say_and_sleep():
        os.write(said, b"!")
        time.sleep(30)
        return 0

    handler = signal.signal(signal.SIGTERM, lambda *_: None)
    with try_lock(tmp_path / "lock"):
        process = Fork("test", say_and_sleep, keep_fds=[said])
    signal.signal(signal.SIGTERM, handler)
    os.close(said)
    with os.fdopen(heard, "rb") as pipe:
        assert pipe.read(1) == b"!"

    assert not is_locked(tmp_path / "lock")
    process.terminate()
    assert process.wait() == -signal.SIGTERM
