"""Wakes the analysis from a thread of its own, so that no request waits for the broker."""

import logging
import threading
import time

from traces_app.database.pending import wake_analysis

# All requests within a pause share one message, because small batches cost more per span.
_PAUSE_SECONDS = 0.5
_SHORT_PAUSE_SECONDS = 0.1  # once a request has brought a batch's worth by itself
_LARGE_REQUEST = 500  # spans

logger = logging.getLogger(__name__)
_wanted = threading.Event()
_wanted_early = threading.Event()
_starting = threading.Lock()
_thread: threading.Thread | None = None


def wake_soon(spans: int) -> None:
    global _thread
    if spans >= _LARGE_REQUEST:
        _wanted_early.set()
    _wanted.set()
    with _starting:
        if _thread is None or not _thread.is_alive():  # a forked process has no such thread
            _thread = threading.Thread(target=_keep_waking, name="wake analysis", daemon=True)
            _thread.start()


def _keep_waking() -> None:
    while _wanted.wait():
        _wanted.clear()
        _wanted_early.clear()
        try:
            wake_analysis()
        except Exception as error:  # beat wakes the analysis every five seconds anyway
            logger.warning("Could not wake the analysis: %s", type(error).__name__)
        time.sleep(_SHORT_PAUSE_SECONDS)
        _wanted_early.wait(_PAUSE_SECONDS - _SHORT_PAUSE_SECONDS)
