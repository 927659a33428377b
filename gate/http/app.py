"""The application: a route for each operation, the probes, OpenAPI and the board's files."""

import asyncio
import hmac
import json
import re
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from checks.errors import GateError
from gate import __version__
from gate.documents import success
from gate.http.guard import Credentials, Guard
from gate.http.responses import CODES, Refusal, Success, refuse, respond
from gate.ledger.events import last_seq
from gate.service.calls import Service
from gate.service.operations import ROUTES, Operation, Schema, input_schema
from gate.service.requests import Long
from gate.service.runs import Caller
from gate.workspace import Workspace

_BOARD = Path(__file__).with_name("board")
MAX_BODY_BYTES = 1 << 20
_READ_BY_THE_BOARD = ("get_board", "get_intent", "get_verification", "get_log", "review")


def _add_route(app: FastAPI, operation: Operation, service: Service, credentials: Credentials) -> None:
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
    if issubclass(operation.request, Long):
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
        openapi_extra={"security": [{"token": []}], **_openapi_input(operation)},
    )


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
    """Leave the run going for the next call to join, since HTTP cannot tell a timeout from a cancel."""
    await request.receive()
    caller.leave(cancel=False)


def _openapi_input(operation: Operation) -> Schema:
    schema, in_path = input_schema(operation.request), re.findall(r"{(\w+)}", operation.path)
    properties = schema["properties"]
    parameters = [{"name": name, "in": "path", "required": True, "schema": properties.pop(name)} for name in in_path]
    required = [name for name in schema.pop("required", ()) if name in properties]
    if operation.method == "POST":
        content = {"application/json": {"schema": schema | {"required": required}}}
        return {"parameters": parameters, "requestBody": {"required": bool(required), "content": content}}
    for name, each in properties.items():
        as_text = each.pop("anyOf", [{}])[-1] | each  # a query cannot contain the object that comes first
        parameters.append({"name": name, "in": "query", "required": name in required, "schema": as_text})
    return {"parameters": parameters}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document


def build_app(service: Service, credentials: Credentials) -> FastAPI:
    # FastAPI's own pages for the docs load their scripts from elsewhere.
    app = _Api(title="foremerge-gate", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.add_middleware(Guard)
    for operation in ROUTES:
        _add_route(app, operation, service, credentials)
    app.mount("/board", StaticFiles(directory=_BOARD))

    @app.get("/", include_in_schema=False)
    async def board() -> Response:
        return FileResponse(_BOARD / "index.html")

    @app.get("/healthz", operation_id="healthz")
    async def healthz() -> Response:
        """Check that the daemon is running."""
        return respond(success({"version": __version__}))

    @app.get("/readyz", operation_id="readyz", responses={503: {"model": Refusal}})
    def readyz() -> Response:
        """Check that the repository and its ledger can be read."""
        try:
            with Workspace(service.home.cwd, service.home.database) as workspace:
                last_seq(workspace.ledger)
        except GateError as error:  # its message names paths, and this route takes no token
            return refuse(GateError("NOT_READY", f"Not ready: {error.code}", "`foremerge doctor` says why."))
        return respond(success({"ready": True}))

    @app.exception_handler(GateError)
    async def refused(_request: Request, error: GateError) -> Response:
        return refuse(error)

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"There is no {request.method} {request.url.path[:200]}"
        response = refuse(GateError("NOT_FOUND", message, "/openapi.json lists the routes."))
        if error.status_code == 405:
            here = (each for each in app.routes if isinstance(each, Route) and each.path_regex.match(request.url.path))
            response.status_code = 405
            response.headers["Allow"] = ", ".join(method for each in here for method in each.methods or ()) or "GET"
        return response

    return app
