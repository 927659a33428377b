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
    return vars(value) if dataclasses.is_dataclass(value) else os.fspath(value)
