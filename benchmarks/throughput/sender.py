"""Posts prepared OTLP requests as fast as they are answered, and only to this machine."""

import http.client
import ipaddress
import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

from benchmarks.throughput.agents import Request

CONNECTIONS = 4
_RETRIED = (429, 502, 503, 504)  # as OTLP exporters do
_PAUSES = (0.5, 1, 2, 4, *[8] * 20)
_ANSWER_SECONDS = 120


class BenchmarkError(Exception):
    pass


def loopback(url: str) -> tuple[str, int, str]:
    """Split a URL into address, port and path; no name is ever resolved."""
    parts = urlsplit(url)
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
    with suppress(ValueError):
        if parts.scheme == "http" and ipaddress.ip_address(host).is_loopback:
            path = parts.path if parts.path.strip("/") else "/v1/traces"
            return host, parts.port or 80, f"{path}?{parts.query}".rstrip("?")
    raise ValueError(f"not an http:// URL on a loopback address: {url}")


def send(url: str, requests: Iterable[Request], headers: Mapping[str, str]) -> None:
    """Return once every request is acknowledged."""
    host, port, path = loopback(url)
    headers = {"Content-Type": "application/x-protobuf", **headers}
    queue = deque(requests)

    def empty_the_queue(_: int) -> None:
        link = http.client.HTTPConnection(host, port, timeout=_ANSWER_SECONDS)
        with closing(link), suppress(IndexError):
            while True:
                _post(link, path, queue.popleft().body, headers)

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            list(pool.map(empty_the_queue, range(CONNECTIONS)))
        finally:
            queue.clear()  # after a failure or Ctrl-C, the other connections stop too


def _post(
    link: http.client.HTTPConnection, path: str, body: bytes, headers: Mapping[str, str]
) -> None:
    for pause in _PAUSES:
        link.request("POST", path, body, headers)
        reply = link.getresponse()
        answer = reply.read()
        if reply.status < 300:
            return
        if reply.status not in _RETRIED:
            break
        link.close()  # an idle connection may not outlive the wait
        time.sleep(float(reply.getheader("Retry-After") or pause))
    raise BenchmarkError(f"A request was refused with {reply.status}: {answer[:300]!r}")
