"""The application: a route for each operation, the probes, OpenAPI and the board's files."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Route

from checks.errors import GateError
from gate import __version__
from gate.documents import success
from gate.http.endpoints import endpoint_for
from gate.http.guard import Credentials, Guard
from gate.http.openapi import DescribedApi, describe_route
from gate.http.responses import Refusal, refuse, respond
from gate.ledger.events import last_seq
from gate.service.calls import Service
from gate.service.operations import ROUTES
from gate.workspace import Workspace

_BOARD = Path(__file__).with_name("board")


def build_app(service: Service, credentials: Credentials) -> FastAPI:
    # FastAPI's own pages for the docs load their scripts from elsewhere.
    app = DescribedApi(
        title="foremerge-gate", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.add_middleware(Guard)
    for operation in ROUTES:
        endpoint = endpoint_for(operation, service, credentials)
        app.add_api_route(
            f"/v1{operation.path}",
            endpoint,
            methods=[operation.method],
            name=operation.name,
            **describe_route(operation),
        )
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
