"""Edits JSON with comments and trailing commas in place, preserving every other byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_BLANK = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}

Path = Sequence[str | int]


class _Node(NamedTuple):
    start: int
    end: int
    value: Any
    children: dict[str | int, "_Node"]


def loads(text: str) -> Any:
    """Parse `text`, or raise `json.JSONDecodeError`."""
    return _document(text).value


def put(text: str, path: Path, value: object) -> str:
    """Set the value at `path`, making the objects on the way. An index past the end of a list appends."""
    node = _document(text)
    unit = match[1] if (match := re.search(r'\n([ \t]+)"', text)) else "  "
    while path and path[0] in node.children:
        node, path = node.children[path[0]], path[1:]
    if not path:
        return text[: node.start] + _dumped(value, unit, _indent_at(text, node.start)) + text[node.end :]
    for key in reversed(path[1:]):
        value = {key: value} if isinstance(key, str) else [value]
    outer = _indent_at(text, node.start)
    label = f"{json.dumps(path[0])}: " if isinstance(path[0], str) else ""
    member = f"\n{outer}{unit}{label}{_dumped(value, unit, outer + unit)}\n{outer}"
    before = text[: node.end - 1].rstrip()
    if node.children:
        last = max(child.end for child in node.children.values())
        if text[_skip(text, last)] != ",":
            before = f"{before[:last]},{before[last:]}"
    return before + member + text[node.end - 1 :]


def _dumped(value: object, unit: str, indent: str) -> str:
    return json.dumps(value, indent=unit).replace("\n", f"\n{indent}")


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _document(text: str) -> _Node:
    node = _parse(text, _skip(text, 0))
    if _skip(text, node.end) != len(text):
        raise json.JSONDecodeError("Extra data", text, node.end)
    return node


def _parse(text: str, start: int) -> _Node:
    closer = _CLOSERS.get(text[start : start + 1])
    if closer is None:
        value, end = json.JSONDecoder().raw_decode(text, start)
        return _Node(start, end, value, {})
    children: dict[str | int, _Node] = {}
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        key: str | int = len(children)
        if closer == "}":
            name = _parse(text, position)
            position = _skip(text, name.end)
            if not (isinstance(name.value, str) and text.startswith(":", position)):
                raise json.JSONDecodeError("Expecting a name and a colon", text, name.start)
            key, position = name.value, _skip(text, position + 1)
        children[key] = _parse(text, position)
        position = _skip(text, children[key].end)
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
    values = {key: child.value for key, child in children.items()}
    return _Node(start, position + 1, values if closer == "}" else list(values.values()), children)
