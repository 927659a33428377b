"""Digests of what a check depends on outside Git: its programs, installed packages and ignored files.

Inside the checkout, the digest covers content, with the checkout's own path removed, so that equal installs in two
worktrees match. Outside it, all worktrees use the same files, so file metadata is enough.
"""

import contextlib
import hashlib
import marshal
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from checks.cache import digest
from checks.files.checkout import Checkout

Stamp = tuple[int, int, int, int, int]
Stamper = Callable[[os.stat_result], Stamp]

# Files that tools write as they run, or that record when and where an install was made. Names must match exactly:
# `.git` is skipped, but `.gitlab-ci.yml` and `.github` are content.
_SKIPPED = frozenset(["__pycache__", ".git", ".mypy_cache", ".pytest_cache", ".ruff_cache", "tsconfig.tmp.tsbuildinfo"])
SKIPPED_IN_NODE_MODULES = _SKIPPED.union(
    [".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".vitest-cache", ".yarn-integrity", ".yarn-state.yml"],
    [".modules.yaml", ".pnpm-workspace-state.json", ".pnpm-workspace-state-v1.json"],
)
_SKIPPED_IN_DIST_INFO = _SKIPPED | {"RECORD", "uv_cache.json"}
_SKIPPED_IN_VENV = _SKIPPED | {".lock"}
_SKIPPED_IN_VENV_BIN = _SKIPPED.union(
    ["activate", "activate_this.py", "Activate.ps1"],
    [f"activate.{shell}" for shell in ("bat", "csh", "fish", "nu", "ps1", "xsh")],
)
_MAX_BYTES_SEARCHED_FOR_ROOT = 1 << 20
CLOCK_TICK_NS = 20_000_000
NO_FILES = digest(hashlib.sha256().digest(), [])
"""The fingerprint of a path in the checkout that has no file that counts."""


class ExternalInput(NamedTuple):
    """A file or folder that Git does not track, and whose content can change a check's result."""

    path: Path
    deep: bool = True
    """False for a system-wide folder, where only installs, upgrades and removals are detected."""


def stamp(status: os.stat_result) -> Stamp:
    """Return metadata that changes whenever the file does. Programs can set mtime, but not ctime."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size, status.st_mode


def shared_stamp(status: os.stat_result) -> Stamp:
    """Like `stamp`, but ignore a hard link's ctime. uv and pnpm change it with any install on the machine."""
    return (0, *stamp(status)[1:]) if status.st_nlink > 1 else stamp(status)


class Fingerprints:
    """Computes digests. Each path is read only once, so make a new object to see later changes."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._root = str(checkout.root)
        self._root_url = checkout.root.as_uri().encode()  # an editable install records this, with its escapes
        self._known: dict[ExternalInput, str] = {}

    def portable(self, text: str) -> str:
        """Replace this checkout's paths in `text` with placeholders, so that it is the same in any worktree."""
        return text.replace(str(self._checkout.state.folder), "\0state").replace(self._root, "\0root")

    def of(self, installed: ExternalInput) -> str:
        if installed not in self._known:
            self._known[installed] = ""  # stops a cycle of links
            self._known[installed] = self._digest(os.path.realpath(installed.path), installed.deep)
        return self._known[installed]

    def _digest(self, path: str, deep: bool) -> str:
        if not path.startswith(self._root + "/"):
            return digest([_summary(stamps) for _, stamps in _folders(path, deep, shared_stamp)])
        # Cached per folder, not per file, so that memory stays small however many files there are.
        earlier = self._checkout.state.get(("fingerprint", path)) or {}
        settled, contents, links = {}, hashlib.sha256(), set[str]()
        horizon = time.time_ns() - CLOCK_TICK_NS  # a file written in this tick could change and keep its stamp
        for folder, stamps in _folders(path, deep, stamp):
            summary = _summary((folder, stamps))
            known = earlier.get(summary)
            content, leads_to = known or self._read(folder, stamps)
            if known or all(each[0] < horizon for _, each in stamps):
                settled[summary] = content, leads_to
            contents.update(content)
            links.update(leads_to)
        if settled.keys() != earlier.keys():
            self._checkout.state.put(("fingerprint", path), settled)
        return digest(contents.digest(), [self.of(ExternalInput(Path(link))) for link in sorted(links)])

    def _read(self, folder: str, stamps: list[tuple[str, Stamp]]) -> tuple[bytes, tuple[str, ...]]:
        """Return the digest of a folder's files, and the targets of its links that are outside the checkout."""
        hashes = [(name, self._hash(f"{folder}/{name}", known)) for name, known in stamps]
        targets = (os.path.realpath(f"{folder}/{name}") for name, known in stamps if stat.S_ISLNK(known[4]))
        outside = tuple(target for target in targets if not f"{target}/".startswith(self._root + "/"))
        return _summary((self.portable(folder), hashes)), outside

    def _hash(self, path: str, known: Stamp) -> bytes:
        *_, size, mode = known
        hashed = hashlib.sha256(b"%o " % (stat.S_IFMT(mode) | mode & stat.S_IXUSR))
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if stat.S_ISLNK(mode):
                hashed.update(os.fsencode(self.portable(os.readlink(path))))
            elif stat.S_ISREG(mode):
                with open(path, "rb", buffering=0) as file:
                    if size > _MAX_BYTES_SEARCHED_FOR_ROOT:
                        return hashlib.file_digest(file, lambda: hashed).digest()
                    content = file.read().replace(self._root_url, b"file://\0root")
                    if path.endswith("/pyvenv.cfg"):  # uv names the shell prompt after the worktree's folder
                        content = re.sub(rb"(?m)^prompt *=.*\n", b"", content)
                    hashed.update(content.replace(os.fsencode(self._root), b"\0root"))
        return hashed.digest()


def _summary(value: Any) -> bytes:
    return hashlib.sha256(marshal.dumps(value, 2)).digest()  # version 2 writes equal values as equal bytes


def _folders(path: str, deep: bool, stamp: Stamper) -> Iterator[tuple[str, list[tuple[str, Stamp]]]]:
    """Yield each folder with its files' stamps, in a fixed order. For a file, yield its folder with that one stamp."""
    if not os.path.isdir(path):
        with contextlib.suppress(OSError):
            yield os.path.dirname(path), [(os.path.basename(path), stamp(os.lstat(path)))]
        return
    pending = [path]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError):
            stamps, inner = _scan(folder, stamp)
            if deep:
                pending += [f"{folder}/{entry.name}" for entry in inner]
            else:
                # A package's folder changes when bytecode is written to it; its metadata folder does not.
                installs = (entry.name for entry in inner if entry.name.endswith("-info"))
                stamps += [(name, stamp(os.lstat(f"{folder}/{name}"))) for name in installs]
                stamps += [(entry.name, (0, 0, entry.inode(), 0, 0)) for entry in inner]
            if stamps:
                yield folder, stamps


def _skipped_names(folder: str) -> frozenset[str]:
    if folder.endswith("/node_modules"):
        return SKIPPED_IN_NODE_MODULES
    if folder.endswith(".dist-info"):
        return _SKIPPED_IN_DIST_INFO
    if folder.endswith("venv") and os.path.exists(f"{folder}/pyvenv.cfg"):
        return _SKIPPED_IN_VENV
    if folder.endswith("/bin") and os.path.exists(f"{folder}/../pyvenv.cfg"):
        return _SKIPPED_IN_VENV_BIN
    return _SKIPPED


def _scan(folder: str, stamp: Stamper) -> tuple[list[tuple[str, Stamp]], list[os.DirEntry[str]]]:
    """Return the stamps of a folder's files, and its subfolders."""
    skipped = _skipped_names(folder)
    stamps, inner = [], []
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # saves resolving the whole path for each file
    try:
        for entry in sorted(os.scandir(descriptor), key=attrgetter("name")):
            if entry.name in skipped:
                continue
            if entry.is_dir(follow_symlinks=False):
                inner.append(entry)
            else:
                stamps.append((entry.name, stamp(entry.stat(follow_symlinks=False))))
    finally:
        os.close(descriptor)
    return stamps, inner
