"""A private Git index that remembers which files were proven, byte for byte, to match a tree.

`git diff-files` on it names every file whose stamp has changed since, at the speed of `git status`. We write it
ourselves (gitformat-index, version 2) because Git would trust a file after passing it through clean filters,
and would keep flags such as assume-unchanged. An entry with a zero stamp is not trusted.
"""

import contextlib
import hashlib
import os
import re
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from checks.cache import remove_older, replace_file
from gate.git.command import Git
from gate.git.repository import Repository
from gate.git.trees import GITLINK, Entry

Prover = Callable[[str, os.stat_result, Entry], bool]
"""Whether the file with this path and status matches this entry and can be trusted."""

_STAMP = struct.Struct(">10I")
_LOW_32_BITS = 0xFFFFFFFF
_KEEP_REPLACED_DAYS = 2  # longer than any run that may still be reading one

# With any other value, each of these settings can hide a change from Git.
_ENABLED = ("fileMode", "symlinks", "trustctime")
_DISABLED = ("ignoreStat", "untrackedCache", "sparseCheckout", "splitIndex")
_SETTINGS = ["checkStat=default", *(f"{key}=true" for key in _ENABLED), *(f"{key}=false" for key in _DISABLED)]
_STRICT = [word for setting in _SETTINGS for word in ("-c", f"core.{setting}")]


def racy_cutoff_ns() -> int:
    """Return the time before which a file's ctime must be for it to be trusted. Git compares whole seconds."""
    coarse_clock_lag = 50_000_000
    return (time.time_ns() - coarse_clock_lag) // 10**9 * 10**9


def on_index(repo: Repository, index: Path, *args: str, stdin: bytes | None = None, **env: str) -> Git:
    return Git(repo.root, *_STRICT, *args, stdin=stdin, env={"GIT_INDEX_FILE": str(index), **env})


def index_info(repo: Repository, entries: Mapping[str, Entry | None]) -> bytes:
    """Return input for `update-index -z --index-info`. None removes a path, and removals come first."""
    absent = Entry(0, "0" * hashlib.new(repo.hash_name).digest_size * 2)
    rows = sorted((entry or absent, path) for path, entry in entries.items())
    return os.fsencode("".join(f"{entry.mode:o} {entry.oid}\t{path}\0" for entry, path in rows))


class StatIndex(NamedTuple):
    """An index file. It is immutable, so concurrent runs in one worktree cannot affect each other."""

    path: Path
    tree: str
    size: int
    submodules: dict[str, str]

    @classmethod
    def load(cls, repo: Repository) -> Self | None:
        name, *fields = repo.state.get("index") or ["none"]
        path = _folder(repo) / name
        return cls(path, *fields) if fields and path.exists() else None

    @classmethod
    def write(cls, repo: Repository, tree: str, earlier: Self | None, prove: Prover) -> Self:
        """Write an index of `tree` that trusts the files unchanged since `earlier` and those that `prove` accepts.

        Both listings are sorted and are read in step, so no object is kept per file.
        """
        listing = Git(repo.root, "ls-tree", "-r", "-z", tree)
        oid_size = hashlib.new(repo.hash_name).digest_size
        old_records = _records(earlier.path.read_bytes() if earlier else b"", oid_size)
        old_name = old_record = b""
        root, body, size, submodules = os.fsencode(repo.root) + b"/", bytearray(), 0, {}
        for line in re.finditer(rb"(\d+) \w+ (\w+)\t([^\0]+)", listing.output()):
            mode, oid, name = int(line[1], 8), line[2].decode(), line[3]
            while old_name < name:
                old_name, old_record = next(old_records, (name, b""))
            rest = bytes.fromhex(oid) + min(len(name), 0xFFF).to_bytes(2) + name
            rest += bytes(8 - len(rest) % 8)
            try:
                status = os.lstat(root + name)
                record = _stamp(status, mode) + rest
                is_trusted = record == old_record or prove(os.fsdecode(name), status, Entry(mode, oid))
            except (FileNotFoundError, NotADirectoryError):
                is_trusted = False
            body += record if is_trusted else _stamp(None, mode) + rest
            size += 1
            if mode == GITLINK:
                submodules[os.fsdecode(name)] = oid
        body[:0] = struct.pack(">4sII", b"DIRC", 2, size)
        body += hashlib.new(repo.hash_name, body).digest()
        path = _folder(repo) / os.urandom(8).hex()
        path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        replace_file(path, body)
        repo.state.put("index", (path.name, tree, size, submodules))
        if earlier:
            with contextlib.suppress(FileNotFoundError):
                os.utime(earlier.path)
        remove_older(path.parent, _KEEP_REPLACED_DAYS)
        return cls(path, tree, size, submodules)


def _folder(repo: Repository) -> Path:
    return repo.state.folder.with_name("indexes")


def _stamp(status: os.stat_result | None, mode: int) -> bytes:
    if status is None:
        return _STAMP.pack(0, 0, 0, 0, 0, 0, mode, 0, 0, 0)
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    fields = (*times, status.st_dev, status.st_ino, mode, status.st_uid, status.st_gid, status.st_size)
    return _STAMP.pack(*[field & _LOW_32_BITS for field in fields])


def _records(index: bytes, oid_size: int) -> Iterator[tuple[bytes, bytes]]:
    name_offset, position = _STAMP.size + oid_size + 2, 12
    for _ in range(int.from_bytes(index[8:12])):
        name_end = index.index(b"\0", position + name_offset)
        end = position + (name_end - position + 8 & ~7)
        yield index[position + name_offset : name_end], index[position:end]
        position = end
