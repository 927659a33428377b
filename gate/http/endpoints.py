"""Answers one request for an operation: authorises it, reads its fields, and calls the service."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from checks.errors import GateError
from gate.http.guard import Credentials
from gate.http.responses import respond
from gate.service.calls import Service
from gate.service.operations import Operation
from gate.service.runs import Caller

MAX_BODY_BYTES = 1 << 20
_READ_BY_THE_BOARD = ("get_board", "get_intent", "get_verification", "get_log", "review")


def endpoint_for(
    operation: Operation, service: Service, credentials: Credentials
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        _authorize(request, operation, credentials)
        fields = await _fields(request)
        caller = Caller()
        watcher = asyncio.create_task(_watch_for_hangup(request, caller))
        try:
            return respond(await service.call(operation, fields, caller))
        finally:
            watcher.cancel()

    return endpoint


def _authorize(request: Request, operation: Operation, credentials: Credentials) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    token = given.strip().encode() if scheme.lower() == "bearer" else b""
    hint = "Send `Authorization: Bearer TOKEN`, with the token from the file that the daemon named as it started."
    if hmac.compare_digest(token, credentials.board_key.encode()):
        if operation.name not in _READ_BY_THE_BOARD:
            raise GateError("FORBIDDEN", "The board's key opens only the board", hint)
    elif not hmac.compare_digest(token, credentials.token.encode()):
        raise GateError("UNAUTHORIZED", "The token is missing or wrong", hint)


async def _fields(request: Request) -> dict[str, Any]:
    """Merge the path, query and body. A misplaced or repeated field is an error."""
    body, query = await _body(request), request.query_params.multi_items()
    misplaced = body if request.method == "GET" else query
    if misplaced:
        raise GateError("INVALID_INPUT", "A GET takes its arguments in the query, and a POST in a JSON body")
    fields = dict(request.path_params)
    for name, value in [*query, *body.items()]:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise GateError("INVALID_INPUT", f"{name[:80]!r} is given twice")
    return fields


async def _body(request: Request) -> dict[str, Any]:
    too_long = GateError("RESOURCE_LIMIT", "The body is longer than 1 MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_long
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                raise too_long
        body = json.loads(content) if content.strip() else {}
    except ClientDisconnect:
        raise GateError("INVALID_INPUT", "The body was cut short") from None
    except (ValueError, RecursionError) as error:
        raise GateError("INVALID_INPUT", f"The body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise GateError("INVALID_INPUT", "The body must be a JSON object")
    return body


async def _watch_for_hangup(request: Request, caller: Caller) -> None:
    """Leave the run going for the next call to join, since HTTP cannot tell a timeout from a cancel."""
    await request.receive()
    caller.leave(cancel=False)
