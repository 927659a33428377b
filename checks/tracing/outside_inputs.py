"""Chooses which of the files outside the repository that a run used are its inputs."""

import os
import posixpath
from collections.abc import Iterable

from checks.run.trace import CHANGED, FRESH, LIST, METADATA, READ, UPDATE, WRITE
from checks.tracing.accesses import Access, above
from checks.tracing.outside import Described, describe_status

_MATCHES_NOTHING = "changed during the run"


def describe_inputs(accesses: dict[str, Access], root: str, env: dict[str, str]) -> dict[str, Described]:
    """Describe each input among these outside paths. What the check wrote, and its scratch folders, are no inputs."""
    [cache] = _real_folders([env.get("XDG_CACHE_HOME") or f"{env.get('HOME')}/.cache"])
    scratch = cache, *_real_folders(["/tmp", env.get("TMPDIR", "")])
    touched = (item for item in accesses.items() if item[1].flags & (WRITE | METADATA))
    written = {path for path, access in touched if _was_written(path, access, cache)}
    written_in = {posixpath.dirname(path) for path in written}
    above_written = written_in.union(*map(above, written_in))
    # pytest, for one, numbers its folders under /tmp/pytest-of-USER, and opens or removes those of other runs.
    folders = (path for path in written if accesses[path].is_folder or path in written_in)
    parents = {posixpath.dirname(path) for path in folders if accesses[path].flags & FRESH}
    shared_scratch = tuple(f"{path}/" for path in parents if path.startswith(scratch))
    described: dict[str, Described] = {}
    for path, access in accesses.items():
        flags = access.flags
        if path in written or "/__pycache__" in path:
            continue
        if path.startswith(shared_scratch) and not (flags & READ and access.is_file):
            continue
        # Tools list the folders above a checkout in search of their settings, and new worktrees appear there.
        is_listed = bool(flags & LIST) and path not in written_in and not f"{root}/".startswith(f"{path.rstrip('/')}/")
        only_holds_others = access.is_folder and not is_listed and (flags & LIST or path in above_written)
        is_stale = flags & CHANGED and not (only_holds_others or path.startswith(cache))  # any run may fill a cache
        described[path] = is_listed, _MATCHES_NOTHING if is_stale else describe_status(path, access.status, is_listed)
    return described


def _was_written(path: str, access: Access, cache: str) -> bool:
    """Whether a path that the run could write is its output.

    SQLite, for one, opens a file for writing to read it. If such a file changes, nothing shows who changed it, so it
    stays an input unless it is a tool's own, such as ~/.cargo/.global-cache.
    """
    flags = access.flags
    if flags & FRESH:
        return True
    if flags & UPDATE and access.is_file:
        return path.startswith(cache) or "/." in (path if flags & CHANGED else path[path.rindex("/") :])
    return bool(flags & (WRITE | CHANGED))


def _real_folders(folders: Iterable[str]) -> list[str]:
    return [f"{os.path.realpath(folder)}/" for folder in folders if folder]
