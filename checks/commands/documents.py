"""Reads configuration files of any format as plain data, and looks up values in them."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from checks.commands.invocations import Files
from checks.files.nesting import parse_toml, shallow_yaml

_JSON_COMMENTS = r'(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/'
_JSON_TRAILING_COMMAS = r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])'
_MAX_VALUES = 200_000


def load(path: str, files: Files) -> dict[str, Any]:
    """Return a file's data, or nothing if it is missing. Only a cache miss imports a parser."""
    text = files.read(path)
    if text is None:
        return {}
    if files.cache is None or path.endswith(".json"):
        return parse(path, text)
    return files.cache.remember(("document", path, text), lambda: parse(path, text))


def parse(path: str, text: str) -> dict[str, Any]:
    """Return the data in `text`. A malformed file is `{"unreadable": text}`."""
    try:
        data = _parse(posixpath.basename(path), text)
    except Exception:  # each parser has its own errors
        return {"unreadable": text}
    return data if isinstance(data, dict) else {}


def _parse(name: str, text: str) -> Any:
    if name.endswith((".json", ".jsonc")):
        try:
            return json.loads(text)
        except ValueError:
            return json.loads(re.sub(_JSON_TRAILING_COMMAS, r"\1", re.sub(_JSON_COMMENTS, r"\1", text)))
    if name in (".npmrc", ".yarnrc"):
        return dict(re.findall(r"""(?m)^[ \t"']*([\w-]+)["']?[ \t=]*(.*?)\s*$""", text))
    if name == "go.work":
        uses = re.findall(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(\S+))", re.sub(r"//.*", "", text))
        return {"use": [folder.strip('"') for block, single in uses for folder in (block or single).split()]}
    if name.endswith((".ini", ".cfg")):
        import configparser

        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    if name.endswith((".yml", ".yaml")):
        import yaml

        return _plain(yaml.load(shallow_yaml(text), yaml.BaseLoader), iter(range(_MAX_VALUES)))
    return _plain(parse_toml(text), iter(range(_MAX_VALUES)))


def _plain(value: Any, budget: Iterator[int]) -> Any:
    """Copy `value` with dates as text. Raise when the budget is spent, because YAML aliases can multiply the data."""
    next(budget)
    if isinstance(value, dict):
        return {key: _plain(each, budget) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, budget) for each in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def value_at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def select(data: Any, keys: tuple[str, ...]) -> dict[tuple[str, ...], Any]:
    """Return the values that `keys` lead to, by their real keys. Each key is a glob, or several that `|` separates."""
    found: dict[tuple[str, ...], Any] = {(): data}
    for key in keys:
        found = {
            (*route, name): value
            for route, table in found.items()
            if isinstance(table, dict)
            for name, value in table.items()
            if name == key or any(fnmatchcase(name, pattern) for pattern in key.split("|"))
        }
    return found


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
