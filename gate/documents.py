"""The JSON documents that every interface gives to programs."""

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
    """Results are dataclasses, and may hold paths."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> object:
    """A dataclass field declared with `metadata={"json": False}` is internal, and is left out."""
    if not dataclasses.is_dataclass(value):
        return os.fspath(value)
    return {
        each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.metadata.get("json", True)
    }
