"""Validation of what callers pass in. Every interface relies on it, so none needs its own."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from checks.errors import GateError
from checks.text import bounded

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

MAX_ITEMS = 200
MAX_LABEL = 1000


def one_of(field: str, value: str, valid: Sequence[Word]) -> Word:
    for word in valid:
        if word.lower() == value.strip().lower():
            return word
    raise GateError("INVALID_INPUT", f"Unknown {field} {value[:80]!r}; valid: {', '.join(valid)}")


def few(field: str, items: Sequence[T], limit: int = MAX_ITEMS) -> Sequence[T]:
    if len(items) > limit:
        raise GateError("RESOURCE_LIMIT", f"{len(items)} {field} are too many; the limit is {limit}")
    return items


def label(field: str, value: str, limit: int = MAX_LABEL) -> str:
    """Validate a name or a key, and return it on one line."""
    if len(value) > limit:
        raise GateError("RESOURCE_LIMIT", f"{field} is longer than {limit} characters", "Shorten it.")
    value = " ".join(value.split())
    if not value.isprintable():
        raise GateError("INVALID_INPUT", f"{field} contains a character that cannot be printed: {value[:80]!a}")
    return bounded(field, value, required=True)


def optional(field: str, value: str | None) -> str | None:
    return bounded(field, value) if value else None


def document(field: str, value: Any) -> dict[str, Any]:
    """Validate a JSON object that a caller supplies, which is stored and returned unchanged."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise GateError("INVALID_INPUT", f"{field} must be a JSON object")
    level: list[Any] = [value]
    for _ in range(32):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise GateError("RESOURCE_LIMIT", f"{field} is nested too deeply")
    try:
        bounded(field, json.dumps(value, allow_nan=False, ensure_ascii=False))
    except ValueError:
        raise GateError("INVALID_INPUT", f"{field} contains NaN or an infinite number") from None
    return value
