"""Edits TOML text and preserves its comments, its order and every other value.

tomlkit puts a new table right after a dotted key of the same name, where it captures the keys that follow. So every
edit is parsed again and compared with the expected data.
"""

import contextlib
import tomllib
from collections.abc import Sequence
from functools import reduce
from typing import Any

import tomli_w
import tomlkit
from tomlkit.exceptions import TOMLKitError

from checks.errors import GateError


def put(text: str, path: Sequence[str], value: object, source: str) -> str:
    """Set the value at `path`, or remove it if `value` is None. `text` is valid TOML; `source` names it in errors."""
    expected = tomllib.loads(text)
    document = tomlkit.parse(text)
    _set(expected, path, value)
    attempts = []
    with contextlib.suppress(TOMLKitError, ValueError):
        _set(document, path, value)
        attempts.append(tomlkit.dumps(document))
    if value is not None:
        new_table: Any = reduce(lambda inner, key: {key: inner}, reversed(path), value)
        attempts.append(f"{text.rstrip()}\n\n{tomli_w.dumps(new_table)}")
    for edited in attempts:
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _without_empty_tables(tomllib.loads(edited)) == _without_empty_tables(expected):
                return edited
    message = f"{source} is laid out so that {'.'.join(path)} cannot be edited safely"
    raise GateError("INVALID_INPUT", message, "Edit it by hand; nothing was changed.")


def _set(table: Any, path: Sequence[str], value: object) -> None:
    for key in path[:-1]:
        if key not in table:
            table[key] = {} if type(table) is dict else tomlkit.table(is_super_table=True)
        table = table[key]
    if value is None:
        del table[path[-1]]
    else:
        table[path[-1]] = value


def _without_empty_tables(document: dict[str, Any]) -> dict[str, Any]:
    """Drop empty tables, because removing a table's last entry may remove the table too."""
    return {key: value for key, value in document.items() if value != {}}
