"""Describes the files outside the repository that a pass depends on, so that a change to one is noticed."""

import os
import stat

from checks.files.fingerprint import shared_stamp

FOLDER = "folder"
"""The description of a folder that was not listed."""

Described = tuple[bool, object]
"""Whether a folder's listing counts, and what `describe` returned."""


def describe(path: str, *, is_listed: bool) -> object:
    """Return a value that changes when the file does, or None if it is absent."""
    try:
        return describe_status(path, os.lstat(path), is_listed)
    except (OSError, ValueError):
        return None


def describe_status(path: str, status: os.stat_result | None, is_listed: bool) -> object:
    """Like `describe`, for a file whose `status` is known."""
    if status is None:
        return None
    if not stat.S_ISDIR(status.st_mode):
        return shared_stamp(status) if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else "special"
    try:
        return sorted(set(os.listdir(path)) - {"__pycache__"}) if is_listed else FOLDER
    except OSError:
        return None


def first_changed(described: dict[str, Described]) -> str | None:
    return next(
        (path for path, (is_listed, was) in described.items() if describe(path, is_listed=is_listed) != was), None
    )
