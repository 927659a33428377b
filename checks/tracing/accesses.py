"""Resolves the links in a trace's paths, and sorts the paths by where they are."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from checks.files.checkout import Checkout
from checks.run.trace import CHANGED, EXEC, FRESH, LIST, METADATA, READ, STAT, WRITE, Trace
from checks.run.tracer.versions import ABSENT, version_of

_MAX_LINKS = 40
_HISTORY = re.compile(r"/(?:objects|refs|logs|reftable)(?:/|$)|/(?:index|HEAD|packed-refs|shallow)$")


class Access(NamedTuple):
    flags: int
    status: os.stat_result | None
    """As the run left it. None if nothing is there."""

    @property
    def is_folder(self) -> bool:
        return self.status is not None and stat.S_ISDIR(self.status.st_mode)

    @property
    def is_file(self) -> bool:
        return self.status is not None and stat.S_ISREG(self.status.st_mode)


class Accesses(NamedTuple):
    own: dict[str, Access]
    """By path from the checkout's root."""
    foreign: dict[tuple[Path, str], Access]
    """By another checkout's root, and the path from there."""
    outside: dict[str, Access]
    reads_git: bool
    """Whether it read the repository's objects, refs or index."""
    link_targets: set[str]
    """Where the absolute links that it followed lead."""


def locate(trace: Trace, checkout: Checkout, git_folder: Path, ours: Sequence[Path]) -> Accesses:
    """Sort a trace's paths. `ours` has the folders of the files that the gate itself gave the check."""
    own, foreign, outside, reads_history = {}, {}, {}, False
    skipped = "/proc/", "/sys/", *(f"{os.path.realpath(folder)}/" for folder in ours)  # /etc/mtab leads to /proc
    roots = sorted((checkout.root, *checkout.others), key=lambda root: -len(root.parts))  # the innermost first
    owners = {f"{root}/": root for root in roots}
    prefixes, git_prefix = tuple(owners), f"{git_folder}/"
    resolver = _Resolver()
    for path, access in resolver.resolve_all(trace).items():
        folder = f"{path}/"
        if folder.startswith(skipped):
            continue
        if folder.startswith(git_prefix):
            reads_history |= bool(access.flags & (READ | LIST | EXEC) and _HISTORY.search(path, len(git_prefix) - 1))
        elif not folder.startswith(prefixes):
            outside[path or "/"] = access
        else:
            prefix = next(prefix for prefix in prefixes if folder.startswith(prefix))
            relative = path[len(prefix) :] or "."
            if relative == ".git":
                continue
            if owners[prefix] == checkout.root:
                own[relative] = access
            else:
                foreign[owners[prefix], relative] = access
    return Accesses(own, foreign, outside, reads_history, resolver.link_targets)


class _Resolver:
    """Like `realpath`, but it resolves each folder once, and counts every link on the way as read."""

    def __init__(self) -> None:
        self._found: dict[str, Access] = {}
        self._folders = {"": ""}
        self.link_targets: set[str] = set()

    def resolve_all(self, trace: Trace) -> dict[str, Access]:
        changed = []
        for path, flags in trace.paths.items():
            real, version = self._resolve(path, flags, 0), trace.versions.get(path, ABSENT)
            if (found := self._found.get(real)) and version_of(found.status, bool(flags & LIST)) != version:
                changed.append(real)
        for path in changed:
            # A path also changes when the run removes a link or a folder on the way to it.
            if self._flags(path) & (WRITE | METADATA) or not any(self._flags(each) & WRITE for each in above(path)):
                self._add(path, CHANGED, self._found[path].status)
        return self._found

    def _flags(self, path: str) -> int:
        return self._found[path].flags if path in self._found else 0

    def _resolve(self, path: str, flags: int, links: int) -> str:
        """Record an access and return the real path. `flags` is 0 for a folder that is only on the way to a file."""
        parent, _, name = path.rpartition("/")
        if parent not in self._folders:
            self._folders[parent] = parent  # in case a link leads back here
            self._folders[parent] = self._resolve(parent, 0, links)
        folder = self._folders[parent]
        real = f"{folder}/{name}"
        if name in ("", ".", ".."):
            real = folder.rpartition("/")[0] if name == ".." else folder
        known = self._found.get(real)
        status = known.status if known else _lstat(real or "/")
        if status and stat.S_ISLNK(status.st_mode) and links < _MAX_LINKS:
            self._add(real, flags | READ, status)
            # FRESH was about the link. Its target may be older than the run.
            target_flags = (flags & ~FRESH) | STAT if flags else 0
            if (target := os.readlink(real)).startswith("/"):
                self.link_targets.add(target)
            return self._resolve(os.path.join(f"{folder}/", target), target_flags, links + 1)
        if flags:
            self._add(real, flags, status)
        return real

    def _add(self, path: str, flags: int, status: os.stat_result | None) -> None:
        known = self._found.get(path)
        if known:  # the name that was used first decides FRESH: a build's output may then be read through a link
            flags = known.flags | (flags & ~FRESH)
        self._found[path] = Access(flags, status)


def above(path: str) -> Iterator[str]:
    """Yield the folders above an absolute path, without `/`."""
    while path := path.rpartition("/")[0]:
        yield path


def _lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None
