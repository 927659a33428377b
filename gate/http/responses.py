"""Converts documents to HTTP responses, and defines their OpenAPI models."""

from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel

from checks.errors import GateError
from gate.documents import failure, to_json
from gate.service.calls import Document
from gate.service.runs import Running

T = TypeVar("T")

CODES = {
    400: ("INVALID_INPUT", "USAGE"),
    401: ("UNAUTHORIZED",),
    403: ("FORBIDDEN",),
    404: ("NOT_FOUND",),
    409: ("STATE_RACE",),
    413: ("RESOURCE_LIMIT",),
    422: (
        "INVALID_TRANSITION",
        "CHECK_FAILED",
        "UNVERIFIED",
        "STALE_CHANGESET",
        "BLOCKING_CONFLICT",
        "UNSATISFIED_DEPENDENCY",
        "TARGET_DIVERGED",
        "REFUSED",
        "INVALID_REGISTRY",
        "NOT_A_REPOSITORY",
        "NO_COMMITS",
        "NO_TRUNK",
    ),
    503: ("NOT_READY", "INTERRUPTED", "LEDGER_ERROR", "LOCK_TIMEOUT", "REMOTE_ERROR"),
}
_STATUSES = {code: status for status, codes in CODES.items() for code in codes}


class Reply(BaseModel):
    worktree: Path | None = None
    note: str | None = None
    notices: dict[str, Any] | None = None


class Success(Reply, Generic[T]):
    ok: Literal[True]
    data: T


class Error(BaseModel):
    code: str
    message: str
    hint: str | None
    details: dict[str, Any]


class Refusal(Reply):
    ok: Literal[False]
    error: Error


def respond(document: Document) -> Response:
    if document["ok"]:
        status = 202 if isinstance(document["data"], Running) else 200
    else:
        status = _STATUSES.get(document["error"]["code"], 500)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(to_json(document), status, headers, "application/json")


def refuse(error: GateError) -> Response:
    return respond(failure(error))
