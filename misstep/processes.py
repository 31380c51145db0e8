"""Ties a child process's life to its parent's."""

import ctypes
import signal
import sys

PR_SET_PDEATHSIG = 1


def die_with_parent(last_signal: signal.Signals) -> None:
    """Have Linux send this process a signal when its parent ends, even by `kill -9`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(last_signal))
