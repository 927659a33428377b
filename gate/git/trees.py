"""Reads commits and trees, never the files on disk."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from checks.commands.analysis import Files
from checks.files.checkout import TrackedPaths
from gate.git.command import Git
from gate.git.repository import Repository

REGULAR, EXECUTABLE, SYMLINK, GITLINK = 0o100644, 0o100755, 0o120000, 0o160000


class Entry(NamedTuple):
    mode: int
    oid: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def parse_raw_diff(fields: list[str]) -> Iterator[Change]:
    """Parse `--raw -z` diff output that has no rename detection."""
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = header[1:].split(" ")
        old = Entry(int(old_mode, 8), old_oid) if old_mode != "000000" else None
        yield Change(path, old, Entry(int(new_mode, 8), new_oid) if new_mode != "000000" else None)


def start_diff(repo: Repository, old: str, new: str) -> Git:
    return Git(repo.root, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", old, new, "--")


@lru_cache(maxsize=8)
def changes_between(repo: Repository, old: str, new: str) -> tuple[Change, ...]:
    """Return the diff of two commits or trees. Pass ids, never names: callers in one process share the result."""
    return () if old == new else tuple(parse_raw_diff(start_diff(repo, old, new).fields()))


def changes_in(repo: Repository, commits: Iterable[str]) -> list[Change]:
    """Return what each commit changes against its parent."""
    request = "".join(f"{commit}\n" for commit in commits).encode()
    diff = Git(repo.root, "diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--raw", stdin=request)
    return list(parse_raw_diff(diff.fields()))


def blob_ids(repo: Repository, tree: str) -> dict[str, str]:
    entries = (entry.split("\t", 1) for entry in Git(repo.root, "ls-tree", "-r", "-z", "--full-tree", tree).fields())
    return {path: header.rpartition(" ")[2] for header, path in entries}


def read_small_blobs(repo: Repository, oids: Iterable[str], max_bytes: int) -> dict[str, bytes]:
    sizes = Git(repo.root, "cat-file", "--batch-check", stdin="\n".join(oids).encode()).text().splitlines()
    found = (line.split(" ") for line in sizes)
    return read_blobs(repo, (oid for oid, *_, size in found if size.isdigit() and int(size) <= max_bytes))


def read_blobs(repo: Repository, oids: Iterable[str]) -> dict[str, bytes]:
    """Return the content of each blob that exists, using one process."""
    request = "".join(f"{oid}\n" for oid in dict.fromkeys(oids)).encode()
    stream = Git(repo.root, "cat-file", "--batch", stdin=request).output() if request else b""
    blobs, position = {}, 0
    while position < len(stream):
        end = stream.index(b"\n", position)
        oid, *described = stream[position:end].decode().split(" ")
        position = end + 1
        if len(described) == 2:
            blobs[oid] = stream[position : position + int(described[1])]
            position += int(described[1]) + 1
    return blobs


@lru_cache(maxsize=64)
def _entry_at(repo: Repository, commit: str, path: str) -> tuple[Entry | None, int]:
    listing = Git(repo.root, "--literal-pathspecs", "ls-tree", "-l", "-z", commit, "--", path).text()
    if not listing:
        return None, 0
    mode, _, oid, size = listing.partition("\t")[0].split()
    return Entry(int(mode, 8), oid), int(size) if size.isdigit() else 0


class Tree:
    """The files of one commit or tree, each read at most once. Pass an id, never a name."""

    MAX_TEXT_BYTES = 4 << 20
    _MAX_LINKS = 8

    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo, self._commit = repo, commit
        self._texts: dict[str, str | None] = {}
        self.links: dict[str, str] = {}
        """The symbolic links that were followed, with their targets."""
        self.paths = TrackedPaths(lambda: Git(repo.root, "ls-tree", "-r", "-z", "--name-only", commit).output())

    @property
    def files(self) -> Files:
        return Files(self.text, self.paths.named)

    def entry(self, path: str) -> tuple[Entry | None, int]:
        """Return the entry at a path, and its size."""
        if path.startswith(("/", "../")) or path in ("", ".", ".."):
            return None, 0
        return _entry_at(self._repo, self._commit, path)

    def blob(self, path: str) -> tuple[str, int] | None:
        """Return a file's id and size, following links within the tree."""
        for _ in range(self._MAX_LINKS):
            entry, size = self.entry(path)
            if entry is None or entry.mode != SYMLINK:
                return (entry.oid, size) if entry and entry.mode in (REGULAR, EXECUTABLE) else None
            target = os.fsdecode(read_blobs(self._repo, [entry.oid])[entry.oid])
            self.links[path] = path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

    def text(self, path: str) -> str | None:
        """Return a file's text, or None if it is missing. A file over `MAX_TEXT_BYTES` reads as empty."""
        if path not in self._texts:
            self._texts[path] = None
            if blob := self.blob(path):
                oid, size = blob
                content = read_blobs(self._repo, [oid])[oid] if size <= self.MAX_TEXT_BYTES else b""
                self._texts[path] = content.decode("utf-8-sig", "replace")
        return self._texts[path]
