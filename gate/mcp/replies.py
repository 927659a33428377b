"""Shortens long text and lists in a reply to fit an agent's context window, and notes what was cut."""

import json
from dataclasses import is_dataclass
from typing import Any, NamedTuple

from mcp.types import CallToolResult, TextContent

from checks.hints import Hint
from checks.text import format_list
from gate.documents import as_plain, to_json
from gate.service.calls import Document

MAX_CHARACTERS = 24_000
"""Claude Code warns of a reply at 10,000 tokens."""

_OUTPUTS = ("output_tail", "stdout")
_PATHS = ("worktree", "log", "path")
_FREE_FORM = ("metadata", "provenance", "evidence")


class _Limits(NamedTuple):
    text: int
    output: int
    items: int
    free_form: bool


_STEPS = (
    _Limits(MAX_CHARACTERS, 6000, 1000, True),
    _Limits(4000, 4000, 50, True),
    _Limits(1000, 3000, 20, False),
    _Limits(500, 2000, 10, False),
    _Limits(300, 1000, 5, False),
    _Limits(200, 200, 2, False),
)


def tool_result(document: Document) -> CallToolResult:
    plain = json.loads(to_json(_with_tool_names(document)))
    for limits in _STEPS:
        cuts: dict[str, None] = {}
        reply = _cut(plain, "", limits, cuts)
        if cuts:
            reply["abridged"] = f"Cut to fit: {format_list(list(cuts))}. A check's `log` file and the CLI have it all."
        text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        if len(text) <= MAX_CHARACTERS:
            break
    return CallToolResult(content=[TextContent(text=text)], structured_content=reply, is_error=not reply["ok"])


def encodable(text: str) -> str:
    """Escape bytes that are not UTF-8, which Git allows in names and MCP does not."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _with_tool_names(value: object) -> object:
    if isinstance(value, Hint):
        return value.for_tools
    if is_dataclass(value):
        value = as_plain(value)
    if isinstance(value, dict):
        return {key: _with_tool_names(each) for key, each in value.items()}
    return [_with_tool_names(each) for each in value] if isinstance(value, list | tuple) else value


def _cut(value: Any, name: str, limits: _Limits, cuts: dict[str, None]) -> Any:
    if isinstance(value, str):
        if name in _OUTPUTS and len(value) > limits.output:
            cuts[name] = None
            value = f"…{value[-limits.output :]}"
        elif name not in (*_OUTPUTS, *_PATHS) and len(value) > limits.text:
            cuts[name] = None
            value = f"{value[: limits.text]}…"
        return encodable(value)
    if isinstance(value, list):
        kept = _truncate(value, limits.items)
        if len(kept) < len(value):
            cuts[f"{name} ({len(kept)} of {len(value)})"] = None
        return [_cut(each, name, limits, cuts) for each in kept]
    if not isinstance(value, dict):
        return value
    if value and name in _FREE_FORM and not limits.free_form:
        cuts[name] = None
        return {}
    if name in _FREE_FORM:  # the caller's own data, in which a key such as `checks` has no special meaning
        return {encodable(key): _cut(each, name, limits, cuts) for key, each in value.items()}
    if name == "checks" and value.get("status") == "passed":
        value = value | {"output_tail": ""}
    return {encodable(key): _cut(each, key, limits, cuts) for key, each in value.items()}


def _truncate(items: list[Any], limit: int) -> list[Any]:
    """Truncate a list, keeping failures first. Messages that this call marked as read are always kept."""
    if len(items) <= limit:
        return items
    records = [each if isinstance(each, dict) else {} for each in items]
    unread = {number for number, each in enumerate(records) if each.get("read_at", "") is None}
    ranked = sorted(range(len(items)), key=lambda number: not _is_failure(records[number]))
    return [items[number] for number in sorted(unread | {*ranked[:limit]})]


def _is_failure(record: dict[str, Any]) -> bool:
    return record.get("status") in ("failed", "timeout") or record.get("blocking") or record.get("landed") is False
