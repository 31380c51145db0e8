"""Pauses the garbage collector while runs are read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """A run's objects live until the work on it ends, so scanning them only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
