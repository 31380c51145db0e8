"""Supervises the worker processes, each of which is a Celery worker of its own.

Celery's prefork pool is not used, because its processes share a lock. With the database as broker,
a process that is killed never releases that lock, and all work stops. These processes share
nothing. Each reports its state through a pipe, and one that stops reporting is replaced.

They are forked from the supervisor, which has loaded their code, so that another one is at work
within a moment of a burst of spans.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial

from misstep.server.supervisor import TICK_SECONDS, Child, stop, ticks_until_stopped
from misstep.system.forking import Fork

PROCESS_NAME = "misstep worker"
REPORT_SECONDS = 0.5
MAX_SILENCE_SECONDS = 20
MAX_START_SECONDS = 120
# Another process is started once all have been busy this long, and stopped once it is not needed.
BUSY_SECONDS = 1.5
UNNEEDED_SECONDS = 30
STOP_SECONDS = 15  # enough to finish a task
NICENESS = 5  # when cores are scarce, pages and senders come before the analysis

# What a process runs. It takes the pipe for its reports, and whether to run beat as well.
Work = Callable[[int, bool], int]

logger = logging.getLogger(__name__)


class Report(IntEnum):
    """What a worker process writes to its pipe, as one byte."""

    IDLE = 0
    BUSY = 1
    HAS_JOB = 2  # free for tasks, but stopping it would end a background job that it started
    STUCK = 3
    BEHIND = 4  # busy, and more traces are waiting than it could take


class WorkerProcess(Child):
    def __init__(self, work: Work, *, with_beat: bool = False) -> None:
        super().__init__("worker")
        self._pipe = os.pipe()
        os.set_blocking(self._pipe[0], False)
        self._work = partial(work, self._pipe[1], with_beat)
        self.report: Report | None = None  # None while the process starts
        self.has_ever_reported = False
        # Counted in ticks, not by the clock, so that pausing a whole container kills nothing.
        self.silent_seconds = self.busy_seconds = 0.0

    def start(self) -> Fork:
        return Fork(PROCESS_NAME, self._work, keep_fds=self._pipe[1:])

    def tick(self) -> None:
        self._read_reports()
        limit = MAX_START_SECONDS if self.report is None else MAX_SILENCE_SECONDS
        if self.is_running() and (self.report is Report.STUCK or self.silent_seconds > limit):
            logger.warning("A worker process is running but takes no work. Replacing it.")
            self.kill()
        if not self.is_running():
            self._read_reports()  # so that none is mistaken for the next process's
            self.report, self.silent_seconds, self.busy_seconds = None, 0, 0
            super().tick()

    def is_occupied(self) -> bool:
        """Whether new work would wait for it: it is behind, on a long task, or has gone silent."""
        waited = max(self.busy_seconds, self.silent_seconds)
        return self.report is Report.BEHIND or (self.report is not None and waited > BUSY_SECONDS)

    def close(self) -> None:
        for end in self._pipe:
            os.close(end)

    def _read_reports(self) -> None:
        self.silent_seconds += TICK_SECONDS
        with suppress(BlockingIOError):
            self.report = Report(os.read(self._pipe[0], 65536)[-1])
            self.silent_seconds, self.has_ever_reported = 0, True
        self.busy_seconds = self.busy_seconds + TICK_SECONDS if self.report is Report.BUSY else 0


class WorkerPool:
    """Keeps one process at rest. Under load it keeps one more than are occupied, up to a limit."""

    def __init__(self, work: Work, max_processes: int | None, *, with_beat: bool) -> None:
        self.work = work
        self.max_processes = max_processes or min(max(os.cpu_count() or 1, 2), 4)
        self.processes = [WorkerProcess(work, with_beat=with_beat)]
        self._unneeded_seconds = 0.0

    def run(self) -> int:
        """Run until Ctrl-C or a termination signal, and return the exit status."""
        try:
            for _ in ticks_until_stopped():
                if status := self._failed_first_start():
                    return status
                self.tick()
        finally:
            stop(self.processes, STOP_SECONDS)
        return 0

    def tick(self) -> None:
        for process in self.processes:
            process.tick()
        needed = min(sum(each.is_occupied() for each in self.processes) + 1, self.max_processes)
        if needed > len(self.processes):
            self.processes.append(WorkerProcess(self.work))
        has_too_many = needed < len(self.processes)
        self._unneeded_seconds = self._unneeded_seconds + TICK_SECONDS if has_too_many else 0
        if self._unneeded_seconds > UNNEEDED_SECONDS:
            self._stop_an_idle_process()

    def _stop_an_idle_process(self) -> None:
        idle = [process for process in self.processes[1:] if process.report is Report.IDLE]
        if idle:
            stop(idle[-1:], STOP_SECONDS)
            self.processes.remove(idle[-1])
            idle[-1].close()

    def _failed_first_start(self) -> int:
        """A wrong setting ends the command with its error, as restarting would not help."""
        first = self.processes[0]
        if first.process is None or first.has_ever_reported:
            return 0
        return max(first.process.poll() or 0, 0)  # a negative status means that it was killed
