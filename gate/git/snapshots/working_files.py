"""Reads files on disk as Git objects: raw bytes, with no filter in between."""

import hashlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from checks.files.fingerprint import stamp
from gate.git.repository import Repository
from gate.git.snapshots.stat_index import index_info, on_index, racy_cutoff_ns
from gate.git.trees import EXECUTABLE, REGULAR, SYMLINK, Entry

_LARGE = 1 << 20  # bytes


class FileState(NamedTuple):
    status: os.stat_result
    """Taken before the content was read, so that any later write changes it."""
    entry: Entry


def read_file(repo: Repository, path: str, status: os.stat_result | None = None) -> FileState | None:
    """Hash a file or link. Return None if the path is missing or is something that Git cannot track."""
    full = f"{repo.root}/{path}"
    try:
        status = status or os.lstat(full)
        entry = _hash_large(repo, full, status) if status.st_size >= _LARGE else _hash(full, status, repo.hash_name)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return FileState(status, entry) if entry else None


def same_state(one: FileState | None, other: FileState | None) -> bool:
    if one and other:
        return one.entry == other.entry and stamp(one.status) == stamp(other.status)
    return one is other


def as_checked_out(repo: Repository, entries: Mapping[str, Entry]) -> dict[str, Entry | None]:
    """Return what a checkout would write for each entry. `eol=crlf`, `ident` and LFS make it differ from the blob."""
    import tempfile

    with tempfile.TemporaryDirectory(dir=repo.state.folder.parent) as scratch:
        index = Path(scratch, "index")
        on_index(repo, index, "update-index", "-z", "--index-info", stdin=index_info(repo, entries)).wait()
        on_index(repo, index, "checkout-index", "--all", f"--prefix={scratch}/files/").wait()
        written = {path: f"{scratch}/files/{path}" for path in entries}
        return {path: _hash(full, os.lstat(full), repo.hash_name) for path, full in written.items()}


def _hash_large(repo: Repository, full: str, status: os.stat_result) -> Entry | None:
    known = repo.state.get(("large-file", full))
    if known and known[0] == stamp(status):
        return Entry(*known[1])
    settled = status.st_ctime_ns < racy_cutoff_ns()
    entry = _hash(full, status, repo.hash_name)
    if entry and settled:
        repo.state.put(("large-file", full), (stamp(status), tuple(entry)))
    return entry


def _hash(full: str, status: os.stat_result, hash_name: str) -> Entry | None:
    hashed = hashlib.new(hash_name, b"blob %d\0" % status.st_size)
    if stat.S_ISLNK(status.st_mode):
        hashed.update(os.fsencode(os.readlink(full)))
        return Entry(SYMLINK, hashed.hexdigest())
    if not stat.S_ISREG(status.st_mode):
        return None
    descriptor = os.open(full, os.O_RDONLY | os.O_NONBLOCK)
    try:
        while block := os.read(descriptor, 1 << 16):
            hashed.update(block)
    finally:
        os.close(descriptor)
    return Entry(EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR, hashed.hexdigest())
