"""Ends a child process when its parent ends, and lowers its priority."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent(last_signal: signal.Signals = signal.SIGKILL) -> None:
    """Have Linux send this process a signal when the thread that started it ends."""
    if _prctl:
        _prctl(PR_SET_PDEATHSIG, int(last_signal))


def lower_priority(niceness: int) -> None:
    """Linux may share the cores among sessions first, so a session's leader lowers that too."""
    os.nice(niceness)
    if os.getsid(0) == os.getpid():
        with suppress(OSError):  # see "The autogroup feature" in sched(7)
            Path("/proc/self/autogroup").write_text(str(niceness))
