"""Shares a command's long work among the cores."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from typing import TypeVar

import django

from misstep.server.worker_pool import NICENESS
from misstep.system.processes import die_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

ITEMS_DONE_ALONE = 5  # short work would take less time than starting the processes
MAX_PROCESSES = 4


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`. Unlike an executor's own, it works only a little ahead of a slow reader."""
    items = iter(items)
    yield from map(function, islice(items, ITEMS_DONE_ALONE))
    processes = min(os.cpu_count() or 1, MAX_PROCESSES)
    started: deque[Future[Result]] = deque()
    # Not forked, because they would share this process's connection to the database.
    with ProcessPoolExecutor(processes, get_context("spawn"), _set_up_process) as pool:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > 2 * processes:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def _set_up_process() -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command handles Ctrl-C
    os.nice(NICENESS)
    django.setup()
