"""Compares two versions of a setting that decides what a check runs."""

import posixpath
from collections.abc import Callable
from typing import Any

from checks.commands.documents import load, select
from checks.commands.invocations import Files, Setting
from checks.commands.pytest_config import effective_selection, selection
from checks.commands.python_runners import nox_code, tox_sections
from checks.commands.workspaces import dropped_packages
from checks.files.checkout import parent_folders
from checks.text import format_list

_DESCRIPTIONS = frozenset(["desc", "description", "help", "summary"])


def describe_change(setting: Setting, old: Files, new: Files) -> str | None:
    """Return a message if the setting differs in a way that could switch a check off."""
    return RULES[setting.rule](setting, old, new)


def _keys(setting: Setting, old: Files, new: Files) -> str | None:
    was, now = (_values(setting, files) for files in (old, new))
    route = next((route for route in (*was, *now) if was.get(route) != now.get(route)), None)
    if route is None:
        return None
    name = f'"{route[-1]}" script' if route[-2:-1] == ("scripts",) else f"{'.'.join(route)} setting"
    return f"The {name} in {setting.path} is protected, and this branch changes it"


def _values(setting: Setting, files: Files) -> dict[tuple[str, ...], Any]:
    found = select(load(setting.path, files), setting.keys)
    for route, value in found.items():
        if isinstance(value, dict):
            found[route] = {key: each for key, each in value.items() if key not in _DESCRIPTIONS}
    return found


def _package(setting: Setting, old: Files, new: Files) -> str | None:
    """Compare a setting of one package among many. A whole package may be added, moved or deleted."""
    folder = posixpath.dirname(setting.path)
    is_deleted = folder and not any(path.startswith(f"{folder}/") for path in new.named("*"))
    return None if is_deleted or old.read(setting.path) is None else _keys(setting, old, new)


def _members(setting: Setting, old: Files, new: Files) -> str | None:
    dropped = dropped_packages(setting, old, new)
    if not dropped:
        return None
    return f"A workspace's packages are protected, and {setting.path} drops {format_list(dropped, 3)}"


def _pytest_selection(setting: Setting, files: Files) -> object:
    folders = parent_folders(posixpath.dirname(setting.path) or ".")
    inherited = (effective_selection(folder, files.read) for folder in folders)
    return selection(setting.path, files.read) or {}, next((each for each in inherited if each is not None), {})


def _compare(read: Callable[[Setting, Files], object], subject: str) -> Callable[[Setting, Files, Files], str | None]:
    def rule(setting: Setting, old: Files, new: Files) -> str | None:
        if read(setting, old) == read(setting, new):
            return None
        return f"{subject} are protected, and {setting.path} changes them"

    return rule


RULES: dict[str, Callable[[Setting, Files, Files], str | None]] = {
    "keys": _keys,
    "package": _package,
    "members": _members,
    "pytest": _compare(_pytest_selection, "pytest's addopts and testpaths"),
    "tox": _compare(tox_sections, "tox's commands and the settings for running them"),
    "nox": _compare(nox_code, "The nox sessions that a check runs"),
}
