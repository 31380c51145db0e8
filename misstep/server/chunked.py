"""Django reads a body without a Content-Length as empty, and Node's exporter sends such bodies."""

import json
from collections.abc import Iterable
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings

BLOCK_BYTES = 256 * 1024
IN_MEMORY_BYTES = 4 * 1024 * 1024


def measure_chunked_bodies(application: WSGIApplication) -> WSGIApplication:
    """Spool such a body, to disk if it is large, and hand it on with its length."""

    def measured(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not _is_chunked(environ):
            return application(environ, start_response)
        is_otlp = environ["PATH_INFO"].startswith("/v1/")
        limit = settings.MAX_REQUEST_BYTES if is_otlp else settings.MAX_UPLOAD_BYTES
        with SpooledTemporaryFile(IN_MEMORY_BYTES) as spool:
            try:
                length = _copy(environ["wsgi.input"], spool, limit + 1)
            except OSError:
                reason = "The request could not be received. Send it again."
                return _refuse(start_response, HTTPStatus.SERVICE_UNAVAILABLE, reason)
            # The receiver refuses an overlong body itself, in the exporter's own encoding.
            if length > limit and not is_otlp:
                reason = f"The request is over the limit of {limit:,} bytes"
                reason += " (MISSTEP_MAX_UPLOAD_BYTES)."
                return _refuse(start_response, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
            environ |= {"wsgi.input": spool, "CONTENT_LENGTH": str(length)}
            return application(environ, start_response)

    return measured


def _is_chunked(environ: WSGIEnvironment) -> bool:
    return (
        environ["REQUEST_METHOD"] in ("POST", "PUT", "PATCH")
        and not environ.get("CONTENT_LENGTH")
        and bool(environ.get("wsgi.input_terminated"))  # else reading on would wait for ever
    )


def _copy(source: InputStream, spool: IO[bytes], most: int) -> int:
    length = 0
    while length < most and (block := source.read(min(BLOCK_BYTES, most - length))):
        length += spool.write(block)
    spool.seek(0)
    return length


def _refuse(start_response: StartResponse, status: HTTPStatus, reason: str) -> list[bytes]:
    headers = [("Content-Type", "application/json")]
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers.append(("Retry-After", "2"))
    start_response(f"{status.value} {status.phrase}", headers)
    return [json.dumps({"detail": reason}).encode()]
