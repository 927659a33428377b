"""Describes the files outside the repository that a pass depends on, so that a change to one is noticed."""

import os
import posixpath
import stat
from collections.abc import Iterable
from typing import TYPE_CHECKING

from checks.files.fingerprint import shared_stamp
from checks.run.tracer.flags import FRESH, LIST, METADATA, READ, WRITE

if TYPE_CHECKING:
    from checks.tracing.accesses import Access

FOLDER = "folder"
"""The description of a folder that was not listed."""

Described = tuple[bool, object]
"""Whether a folder's listing counts, and what `describe` returned."""


def describe(path: str, *, is_listed: bool) -> object:
    """Return a value that changes when the file does, or None if it is absent."""
    try:
        return _describe(path, os.lstat(path), is_listed)
    except (OSError, ValueError):
        return None


def _describe(path: str, status: os.stat_result | None, is_listed: bool) -> object:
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


def describe_inputs(
    accesses: "dict[str, Access]", root: str, env: dict[str, str], started_ns: int
) -> dict[str, Described]:
    """Describe each input among these outside paths. What the check wrote, and its scratch folders, are no inputs."""
    written = {path for path, access in accesses.items() if access.flags & (WRITE | METADATA)}
    written_in = {posixpath.dirname(path) for path in written}
    scratch = _scratch_roots(env)
    # pytest, for one, numbers its folders under /tmp/pytest-of-USER, and opens or removes those of other runs.
    files = {path for path, access in accesses.items() if access.status and not access.is_folder}
    folders = (path for path in written if accesses[path].is_folder or path in written_in)
    parents = {posixpath.dirname(path) for path in folders if accesses[path].flags & FRESH}
    shared_scratch = tuple(f"{path}/" for path in parents if path.startswith(scratch))
    described: dict[str, Described] = {}
    for path, (flags, status) in accesses.items():
        was_read = flags & READ and path in files
        if path in written or "/__pycache__" in path or (path.startswith(shared_scratch) and not was_read):
            continue
        # A hard link's ctime changes with any install, and another run may fill a tool's cache at any time.
        if (
            status
            and was_read
            and status.st_nlink == 1
            and not path.startswith(scratch)
            and status.st_ctime_ns >= started_ns
        ):
            described[path] = False, "changed during the run"  # which matches nothing
            continue
        # Tools list the folders above a checkout in search of their settings, and new worktrees appear there.
        is_listed = bool(flags & LIST) and path not in written_in and not f"{root}/".startswith(f"{path.rstrip('/')}/")
        described[path] = is_listed, _describe(path, status, is_listed)
    return described


def _scratch_roots(env: dict[str, str]) -> tuple[str, ...]:
    folders: Iterable[str] = ("/tmp", env.get("TMPDIR", ""), env.get("XDG_CACHE_HOME") or f"{env.get('HOME')}/.cache")
    return tuple(f"{os.path.realpath(folder)}/" for folder in folders if folder)
