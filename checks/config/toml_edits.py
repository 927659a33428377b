"""Edits TOML text so that comments and order survive, and so that nothing else changes its meaning.

tomlkit puts a new table right after a dotted key of the same name, where it swallows the keys that follow. So every
edit is read back and compared with what was meant.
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
    """Set the value at `path`, or with None remove it. `text` is valid TOML, which errors call `source`."""
    meant, document = tomllib.loads(text), tomlkit.parse(text)
    _set(meant, path, value)
    attempts = []
    with contextlib.suppress(TOMLKitError, ValueError):
        _set(document, path, value)
        attempts.append(tomlkit.dumps(document))
    if value is not None:
        alone: Any = reduce(lambda inner, key: {key: inner}, reversed(path), value)
        attempts.append(f"{text.rstrip()}\n\n{tomli_w.dumps(alone)}")
    for edited in attempts:
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _without_empty_tables(tomllib.loads(edited)) == _without_empty_tables(meant):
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
    """Removing a table's last entry may remove the table too."""
    return {key: value for key, value in document.items() if value != {}}
