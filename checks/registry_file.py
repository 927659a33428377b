"""Edits foremerge.toml on disk. Comments, order, line endings and a byte-order mark survive."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from checks.errors import GateError
from checks.registry import FILE_NAME, Command, Policy, refuse_oversize
from checks.registry_schema import validate
from checks.text import bounded
from checks.user_files import UserFile
from checks.validation import nearest, read_toml


def set_check(root: Path, name: str, command: Command, timeout_seconds: int | None) -> None:
    """Add a check, or change its command and keep its other keys."""
    for word in [name, *([command] if isinstance(command, str) else command)]:
        if re.search(r"[\ud800-\udfff]", bounded("The command", word)):
            raise GateError("INVALID_INPUT", f"{FILE_NAME} can hold only UTF-8 text, and {word!r} is not")
    fields = {"command": command} | ({} if timeout_seconds is None else {"timeout_seconds": timeout_seconds})
    with _editing(root) as document:
        checks = _checks_table(document)
        if isinstance(checks.get(name), dict):
            checks[name].update(fields)
        else:
            checks[name] = fields


def remove_check(root: Path, name: str) -> None:
    with _editing(root) as document:
        checks = _checks_table(document)
        if name not in checks:
            raise GateError("NOT_FOUND", f"{FILE_NAME} has no check {name!r}; {nearest(name, checks)}")
        del checks[name]


def set_policy(root: Path, policy: Policy) -> None:
    with _editing(root) as document:
        document["policy"] = policy


def _checks_table(document: tomlkit.TOMLDocument) -> Any:
    if "checks" not in document:
        document["checks"] = tomlkit.table(is_super_table=True)
    if not isinstance(document["checks"], dict):
        raise GateError("INVALID_REGISTRY", f"{FILE_NAME}: checks: should be a table")
    return document["checks"]


@contextmanager
def _editing(root: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Yield the document, and write it back only if the result is a valid registry."""
    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # or the later of two edits would drop the earlier
        yield from _edit(root / FILE_NAME)
    finally:
        os.close(folder)


def _edit(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    refuse_oversize(path.stat().st_size if path.exists() else 0, FILE_NAME)
    file = UserFile(path)
    read_toml(file.content, FILE_NAME, "INVALID_REGISTRY")
    document = tomlkit.parse(file.text)
    yield document
    file.text = tomlkit.dumps(document)
    validate(file.content, f"{FILE_NAME} was not changed, because the result is invalid")
    file.save()
