"""`POST /mcp`: streamable HTTP, with one JSON answer to each request and no session."""

from functools import partial
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from issues_app.mcp import methods, protocol
from issues_app.mcp.protocol import INVALID_REQUEST, METHOD_NOT_FOUND, ProtocolError
from issues_app.mcp.tool import Caller
from review_app.reader import Reader
from traces_app.access.keys import bearer_secret, use_key
from traces_app.access.roles import Scope
from traces_app.web.addresses import full_address

MAX_BODY_BYTES = 2**20


@csrf_exempt  # it takes only a key, and never a session's cookie
@require_POST
def mcp(request: HttpRequest) -> HttpResponse:
    request_id = None
    stateless = protocol.is_stateless(request.headers)
    try:
        _check_origin(request)
        caller = _caller(request)
        message = protocol.read_message(_body(request))
        request_id = None if message.id is msgspec.UNSET else message.id
        if stateless:
            protocol.check_stateless(message, request.headers)
        if request_id is None:
            return HttpResponse(status=202)
        answer = methods.answer_stateless if stateless else methods.answer_with_handshake
        return _reply(request_id, result=answer(message.method, message.params or {}, caller))
    except ProtocolError as problem:
        # To an older client, a 404 would mean that its session has ended.
        status = 404 if stateless and problem.code == METHOD_NOT_FOUND else problem.status
        return _reply(request_id, status, error=problem.error)


def _check_origin(request: HttpRequest) -> None:
    """Only browsers send the header, and no page of another site has business here."""
    own = urlsplit(full_address(request, "/"))
    if request.headers.get("Origin") not in (None, f"{own.scheme}://{own.netloc}"):
        raise ProtocolError(INVALID_REQUEST, "A page of another site cannot call this.", status=403)


def _caller(request: Any) -> Caller:
    secret = bearer_secret(request.headers.get("Authorization", ""))
    if not (key := secret and use_key(secret)):
        problem = (
            "The key is not known, or has been revoked."
            if secret
            else "Send the header 'Authorization: Bearer KEY'. `misstep keys create` makes a key."
        )
        raise ProtocolError(INVALID_REQUEST, problem, status=401)
    if (role := Scope(key.scope).role) is None:
        problem = "This key can only send spans. `misstep keys create` makes others."
        raise ProtocolError(INVALID_REQUEST, problem, status=403)
    request.auth = key  # as in the API, where it names the author of what is entered
    reader = Reader.of(request, key.project, role)
    return Caller(key.project, role, reader, partial(full_address, request))


def _body(request: HttpRequest) -> bytes:
    if len(body := request.read(MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
        problem = f"The body is larger than {MAX_BODY_BYTES:,} bytes."
        raise ProtocolError(INVALID_REQUEST, problem, status=413)
    return body


def _reply(request_id: int | str | None, status: int = 200, **content: Any) -> HttpResponse:
    return HttpResponse(
        msgspec.json.encode({"jsonrpc": "2.0", "id": request_id, **content}),
        status=status,
        content_type="application/json",
        headers={"WWW-Authenticate": "Bearer"} if status == 401 else None,
    )
