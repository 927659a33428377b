"""Builds the JSON documents that every interface returns."""

import dataclasses
import json
import os
from typing import Any

from checks.errors import GateError


def success(data: object) -> dict[str, Any]:
    return {"ok": True, "data": data}


def failure(error: GateError) -> dict[str, Any]:
    described = {"code": error.code, "message": error.message, "hint": error.hint, "details": error.details}
    return {"ok": False, "error": described}


def to_json(value: object) -> str:
    return json.dumps(value, default=as_plain)


def as_plain(value: Any) -> object:
    """Convert a path or a dataclass for JSON. A field declared with `metadata={"json": False}` is left out."""
    if not dataclasses.is_dataclass(value):
        return os.fspath(value)
    names = [field.name for field in dataclasses.fields(value) if field.metadata.get("json", True)]
    return {name: getattr(value, name) for name in names}
