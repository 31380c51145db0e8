"""Keeps child processes running until it is told to stop."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from misstep.errors import SetupError
from misstep.system.forking import Fork
from misstep.system.processes import die_with_parent

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.1
STOP_SECONDS = 2  # short, because killing a child loses no data
LONGEST_PAUSE_SECONDS = 30
STEADY_SECONDS = 10


class Backoff:
    """Allows a restart at once, but waits longer each time if the process keeps dying."""

    def __init__(self) -> None:
        self._last = float("-inf")
        self._pause = 0.0

    def try_start(self, start_if_stopped: Callable[[], bool], now: float) -> None:
        """`start_if_stopped` says whether it started. A start that fails counts as a death."""
        if now < self._last + self._pause:
            return
        try:
            if not start_if_stopped():
                return
        except (OSError, SetupError) as error:
            logger.error("A process could not be started: %s", str(error))
        was_steady = now >= self._last + self._pause + STEADY_SECONDS
        self._pause = 1 if was_steady else min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        self._last = now


class Child:
    """A command that is started again whenever it ends, unless it is to run only `once`."""

    def __init__(self, name: str, *arguments: str, once: bool = False) -> None:
        self.name = name
        self.command = [sys.executable, "-P", "-m", "misstep", name, *arguments]
        self.once = once
        self.process: subprocess.Popen[bytes] | Fork | None = None
        self._backoff = Backoff()

    def tick(self) -> None:
        self._backoff.try_start(self.start_if_stopped, time.monotonic())

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start_if_stopped(self) -> bool:
        if self.process:
            if self.is_running() or self.once:
                return False
            logger.warning("Restarting %s, which ended with %d.", self.name, self.process.wait())
        self.process = self.start()
        return True

    def start(self) -> subprocess.Popen[bytes] | Fork:
        return subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            preexec_fn=die_with_parent,
            start_new_session=True,  # Ctrl-C reaches only the supervisor, which passes it on
        )

    def start_in_foreground(self) -> subprocess.Popen[bytes]:
        """Run the command once, where Ctrl-C reaches it."""
        return subprocess.Popen(self.command, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent)

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.terminate()

    def kill(self) -> None:
        """Kill the process and every process that it started."""
        if self.process and self.is_running():
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def ticks_until_stopped() -> Iterator[None]:
    """Yield once a tick, until Ctrl-C or a termination signal. Call it on the main thread."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _frame: received.append(number))
    while not received:
        yield
        time.sleep(TICK_SECONDS)


def stop(children: Sequence[Child], seconds: float = STOP_SECONDS) -> None:
    """Ask the children to stop, and kill those that are still running after this long."""
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + seconds
    while any(child.is_running() for child in children) and time.monotonic() < deadline:
        time.sleep(TICK_SECONDS / 5)
    for child in children:
        child.kill()
