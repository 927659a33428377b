"""Makes a route of an operation. Its path, and its query or body, together fill in the operation's request."""

import asyncio
import hmac
import json
import re
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from checks.errors import GateError
from gate.http.credentials import Credentials
from gate.http.responses import CODES, Refusal, Success, respond
from gate.service.calls import Service
from gate.service.operations import Operation
from gate.service.runs import Caller
from gate.service.schemas import Schema, input_schema

MAX_BODY_BYTES = 1 << 20
_READ_BY_THE_BOARD = ("get_board", "get_intent", "get_verification", "get_log")


def add_route(app: FastAPI, operation: Operation, service: Service, credentials: Credentials) -> None:
    async def endpoint(request: Request) -> Response:
        _authorize(request, operation, credentials)
        fields, caller = await _fields(request), Caller()
        watcher = asyncio.create_task(_watch_for_hangup(request, caller))
        try:
            return respond(await service.call(operation, fields, caller))
        finally:
            watcher.cancel()

    success: Any = Success.__class_getitem__(operation.result)
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": ", ".join(codes)} for status, codes in CODES.items()
    }
    if operation.is_long:
        responses[202] = {"model": success, "description": "Still running after `wait_seconds`"}
    app.add_api_route(
        f"/v1{operation.path}",
        endpoint,
        methods=[operation.method],
        name=operation.name,
        operation_id=operation.name,
        description=operation.description,
        response_model=success,
        responses=responses,
        openapi_extra={"security": [{"token": []}], **_described_input(operation)},
    )


def _authorize(request: Request, operation: Operation, credentials: Credentials) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")

    def is_given(secret: str) -> bool:
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), secret.encode())

    hint = "Send `Authorization: Bearer TOKEN`, with the token from the file that the daemon named as it started."
    if is_given(credentials.board_key):
        if operation.name not in _READ_BY_THE_BOARD:
            raise GateError("FORBIDDEN", "The board's key opens only the board", hint)
    elif not is_given(credentials.token):
        raise GateError("UNAUTHORIZED", "The token is missing or wrong", hint)


async def _fields(request: Request) -> dict[str, Any]:
    """Nothing that was sent is ignored: a field in the wrong place, or given twice, is refused."""
    body, query = await _body(request), request.query_params.multi_items()
    if body if request.method == "GET" else query:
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
    """HTTP cannot tell a timeout from a change of mind, so the run goes on, and its result waits for the next call."""
    await request.receive()
    caller.leave(cancel=False)


def _described_input(operation: Operation) -> Schema:
    schema, in_path = input_schema(operation.request), re.findall(r"{(\w+)}", operation.path)
    properties = schema["properties"]
    parameters = [{"name": name, "in": "path", "required": True, "schema": properties.pop(name)} for name in in_path]
    required = [name for name in schema.pop("required", ()) if name in properties]
    if operation.method == "POST":
        content = {"application/json": {"schema": schema | {"required": required}}}
        return {"parameters": parameters, "requestBody": {"required": bool(required), "content": content}}
    for name, each in properties.items():
        as_text = each.pop("anyOf", [{}])[-1] | each  # a query cannot hold the object that comes first
        parameters.append({"name": name, "in": "query", "required": name in required, "schema": as_text})
    return {"parameters": parameters}
