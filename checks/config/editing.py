"""Edits foremerge.toml on disk. Comments, order, line endings and a byte-order mark are preserved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checks.config.registry import FILE_NAME, Command, Policy, refuse_oversize
from checks.config.schema import validate
from checks.config.toml_edits import put
from checks.config.user_files import UserFile
from checks.config.validation import nearest, read_toml
from checks.errors import GateError
from checks.locks import locked
from checks.text import bounded


def set_check(root: Path, name: str, command: Command, timeout_seconds: int | None) -> None:
    """Add a check, or change its command and keep its other keys."""
    for word in [name, *([command] if isinstance(command, str) else command)]:
        if re.search(r"[\ud800-\udfff]", bounded("The command", word)):
            raise GateError("INVALID_INPUT", f"{FILE_NAME} can contain only UTF-8 text, and {word!r} is not")
    fields = {"command": command} | ({} if timeout_seconds is None else {"timeout_seconds": timeout_seconds})
    with _editing(root) as (file, checks):
        if isinstance(checks.get(name), dict):
            for key, value in fields.items():
                file.text = put(file.text, ["checks", name, key], value, FILE_NAME)
        else:
            file.text = put(file.text, ["checks", name], fields, FILE_NAME)


def remove_check(root: Path, name: str) -> None:
    with _editing(root) as (file, checks):
        if name not in checks:
            raise GateError("NOT_FOUND", f"{FILE_NAME} has no check {name!r}; {nearest(name, checks)}")
        file.text = put(file.text, ["checks", name], None, FILE_NAME)


def set_policy(root: Path, policy: Policy) -> None:
    with _editing(root) as (file, _):
        file.text = put(file.text, ["policy"], policy, FILE_NAME)


@contextmanager
def _editing(root: Path) -> Iterator[tuple[UserFile, dict[str, Any]]]:
    """Yield the file and the checks in it, and save it only if the result is a valid registry."""
    path = root / FILE_NAME
    with locked(root, holder=f"another edit of {FILE_NAME}"):  # concurrent edits would overwrite each other
        refuse_oversize(path.stat().st_size if path.exists() else 0, FILE_NAME)
        file = UserFile(path)
        checks = read_toml(file.content, FILE_NAME, "INVALID_REGISTRY").get("checks", {})
        if not isinstance(checks, dict):
            raise GateError("INVALID_REGISTRY", f"{FILE_NAME}: checks: should be a table")
        yield file, checks
        validate(file.content, f"{FILE_NAME} was not changed, because the result is invalid")
        file.save()
