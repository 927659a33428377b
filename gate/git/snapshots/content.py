"""Computes digests of a worktree's content, whole or in part, that do not change when it is committed."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from checks.cache import Cache, digest
from gate.git.snapshots.snapshot import Snapshot
from gate.git.snapshots.stat_index import index_info, on_index
from gate.git.trees import GITLINK, SYMLINK, Entry


class Selection(NamedTuple):
    """Gitignore patterns. `unless` is separate because `!` cannot exclude a file inside a matched folder."""

    patterns: list[str]
    unless: list[str]


class Content:
    def __init__(self, snapshot: Snapshot, changes: Mapping[str, Entry | None], cache: Cache) -> None:
        """`changes` is how the content differs from HEAD."""
        self._snapshot, self._cache = snapshot, cache
        submodules = snapshot.index.submodules
        inside = tuple(f"{path}/" for path in submodules)
        self._changes = {path: entry for path, entry in changes.items() if not path.startswith(inside)}
        self._within_submodules = (
            sorted((path, entry and tuple(entry)) for path, entry in changes.items() if path.startswith(inside)),
            sorted(snapshot.submodules),
            sorted((path, entry.oid) for path, entry in self._changes.items() if entry and entry.mode == GITLINK),
        )
        self.submodules = digest(self._within_submodules)
        """Which submodules are checked out, and what is uncommitted in them."""
        self.tree = snapshot.head.tree
        """The id that the tree would have if everything were committed."""
        if self._changes:
            with self._index() as index:
                scratch = str(index.parent)  # new objects go here, so that none is left in the repository
                write = on_index(snapshot.repo, index, "write-tree", "--missing-ok", GIT_OBJECT_DIRECTORY=scratch)
                self.tree = write.text()

    def whole(self) -> str:
        return digest(self.tree, self._within_submodules)

    def parts(self, selections: Sequence[Selection]) -> list[str | None]:
        """Return a digest of the files that each selection matches, or None if it matches none."""
        keys = [("part", self.tree, *selection) for selection in selections]
        digests = [self._cache.get(key) for key in keys]
        if unknown := [number for number, known in enumerate(digests) if known is None]:
            with self._index() as index:
                for number in unknown:
                    taken, left_out = (self._matching(index, patterns) for patterns in selections[number])
                    entries = b"\0".join(sorted(taken - left_out))
                    if f"\0{SYMLINK:o} ".encode() in b"\0" + entries:  # a link may lead to any file
                        entries = self.tree.encode()
                    digests[number] = hashlib.sha256(entries).hexdigest() if entries else ""
                    self._cache.put(keys[number], digests[number])
        # A pattern cannot see into a submodule, so every part depends on all of them.
        submodules = sorted(self._snapshot.index.submodules.items()), self._within_submodules
        return [digest(known, submodules) if known else None for known in digests]

    def _matching(self, index: Path, patterns: list[str]) -> set[bytes]:
        if not patterns:
            return set()
        options = [f"--exclude={pattern}" for pattern in patterns]
        listing = on_index(self._snapshot.repo, index, "ls-files", "-z", "--stage", "--cached", "--ignored", *options)
        return set(listing.output().split(b"\0")[:-1])

    @contextmanager
    def _index(self) -> Iterator[Path]:
        """Yield a temporary index of this content."""
        import tempfile

        repo, proven = self._snapshot.repo, self._snapshot.index.path
        with tempfile.TemporaryDirectory(dir=proven.parents[1]) as scratch:
            index = Path(scratch, "index")
            index.write_bytes(proven.read_bytes())
            Path(scratch, "info").mkdir()
            Path(scratch, "info", "alternates").write_text(os.path.relpath(repo.common_dir / "objects", scratch))
            if edits := self._snapshot.moved | self._changes:
                update = ("update-index", "--add", "--replace", "-z", "--index-info")
                on_index(repo, index, *update, stdin=index_info(repo, edits)).wait()
            yield index
