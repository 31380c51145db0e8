"""Runs a function in a copy of this process, which is ready at once as it has nothing to import."""

import gc
import logging
import os
import signal
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from misstep.system.processes import die_with_parent

logger = logging.getLogger(__name__)


class Fork:
    """It is used like a `subprocess.Popen`. The caller must have no threads and no connections."""

    def __init__(self, name: str, function: Callable[[], int], keep_fds: Collection[int]) -> None:
        gc.freeze()  # collections in the copy would touch, and so duplicate, the shared memory
        self.returncode: int | None = None
        self.pid = os.fork()
        if not self.pid:
            _run_and_exit(name, function, keep_fds)

    def poll(self) -> int | None:
        return self._collect(os.WNOHANG)

    def wait(self) -> int | None:
        return self._collect(0)

    def terminate(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGTERM)

    def _collect(self, options: int) -> int | None:
        if self.returncode is None:
            has_ended, status = os.waitpid(self.pid, options)
            if has_ended:
                self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode


def _run_and_exit(name: str, function: Callable[[], int], keep_fds: Collection[int]) -> NoReturn:
    """The copy must never return, or it would go on with its parent's work."""
    status = 1
    try:
        _part_from_parent(keep_fds)
        with suppress(OSError):  # `ps` and `top` show this, since the command line is the parent's
            Path("/proc/self/comm").write_text(name)
        status = function()
    except Exception:
        logger.exception("The process %r failed.", name)
    finally:
        os._exit(status)


def _part_from_parent(keep_fds: Collection[int]) -> None:
    os.setsid()  # Ctrl-C reaches only the parent, which passes it on
    die_with_parent()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # The parent's locks and pipes have to end with the parent.
    inherited = {int(each.name) for each in Path("/dev/fd").iterdir()}
    for descriptor in inherited - {0, 1, 2, *keep_fds}:
        with suppress(OSError):  # the listing's own is closed already
            os.close(descriptor)
