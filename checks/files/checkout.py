"""A checkout, described as a plain value by whoever knows Git."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from checks.cache import Cache


class TrackedPaths:
    """The tracked paths, from the root. They are listed on first use and searched as one string, for speed."""

    def __init__(self, listing: Callable[[], bytes]) -> None:
        self._listing = listing

    @cached_property
    def _text(self) -> str:
        return "\0" + os.fsdecode(self._listing())

    def __contains__(self, path: str) -> bool:
        return f"\0{path}\0" in self._text

    def __iter__(self) -> Iterator[str]:
        return iter(self._text.split("\0")[1:-1])

    def under(self, folder: str) -> Iterator[str]:
        """Every path below `folder`, at any depth."""
        return iter(self) if folder in ("", ".") else self._holding(f"\0{folder.rstrip('/')}/")

    def ending(self, suffix: str) -> Iterator[str]:
        return self._holding(f"{suffix}\0") if suffix else iter(self)

    def named(self, name: str) -> Iterator[str]:
        """Every path whose last part is `name`, in which `*` stands for anything."""
        if "*" in name:
            return (path for path in self.ending(name.rpartition("*")[2]) if fnmatchcase(path.rpartition("/")[2], name))
        return (path for path in self.ending(name) if path.rpartition("/")[2] == name)

    def _holding(self, needle: str) -> Iterator[str]:
        text, end = self._text, 0
        while (found := text.find(needle, end)) >= 0:
            start, end = text.rfind("\0", 0, found + 1) + 1, text.find("\0", found + 1)
            yield text[start:end]


class Layout(NamedTuple):
    """The tracked paths that are not plain files."""

    links: list[str]
    submodules: list[str]
    large_files: list[str]
    """Those that Git LFS stores."""


class GitQueries(Protocol):
    """What only version control can tell of a checkout. Each answer costs a process, so callers memoise."""

    @property
    def index(self) -> Path:
        """A file that changes whenever the tracked paths or their staged content do."""

    def of(self, root: Path) -> "GitQueries":
        """The same questions, put to another checkout."""

    def layout(self) -> Layout: ...

    def submodule_paths(self, gitmodules: Path) -> list[tuple[str, bool]]:
        """Return each path in a .gitmodules file, and whether `git submodule update` checks it out."""

    def tracked_matching(self, patterns: Sequence[str]) -> list[str]: ...

    def ignored(self, among: Path | None = None) -> list[str]:
        """As `Checkout.ignored`, or only what the gitignore patterns in the file `among` match."""

    def ignore_rule(self, path: str) -> str | None:
        """`FILE:LINE:PATTERN`, or None where the path is not ignored."""

    def files_matching(self, expression: str, globs: Sequence[str]) -> list[str]:
        """The tracked files with a line that this POSIX extended expression matches."""

    def removed_lines(self, paths: Sequence[str]) -> str:
        """What the latest commits to these files, and any uncommitted edits, took out of them."""

    def ever_tracked(self, endings: Sequence[str]) -> list[str]:
        """Those of `endings` with which a path ends, in HEAD or in any commit before it. They may hold a `*`."""

    def changed_since(self, paths: Sequence[str], seconds: int) -> list[str]:
        """Those of `paths` whose content is not what HEAD had at that time."""


class Checkout(NamedTuple):
    root: Path
    primary: Path | None
    """Where `copy` dependencies come from. It may be `root` itself; a bare repository has none."""
    others: tuple[Path, ...]
    """The roots of the repository's other checkouts."""
    tracked: TrackedPaths
    ignored: tuple[str, ...]
    """What Git ignores here. A wholly ignored folder is one entry, with a closing slash."""
    cache: Cache
    """Shared by the repository's checkouts, and emptied by time and by upgrades."""
    state: Cache
    """What is remembered of this checkout alone, for as long as it exists."""
    git: GitQueries

    def foreign_owner(self, path: str | Path) -> Path | None:
        """The other checkout that `path` leads into, links followed. With nested checkouts, the innermost owns it."""
        if not self.others:
            return None
        real = os.path.realpath(os.path.join(self.root, path)) + "/"
        owners = (root for root in (self.root, *self.others) if real.startswith(f"{root}/"))
        owner = max(owners, key=lambda root: len(root.parts), default=None)
        return None if owner == self.root else owner

    def relative(self, path: str | Path) -> str | None:
        """`path` from the root, or None where it lies outside. Links are not followed."""
        full = os.path.normpath(self.root / path) + "/"
        return (full[len(str(self.root)) + 1 : -1] or ".") if full.startswith(f"{self.root}/") else None

    def nearest(self, folder: str, *names: str) -> str | None:
        """`folder`, or the closest above it within the checkout, that holds one of these names."""
        holders = (
            each for each in parent_folders(folder) for name in names if os.path.exists(f"{self.root}/{each}/{name}")
        )
        return next(holders, None)

    def in_primary(self, path: str) -> bool:
        """Whether this is a linked worktree, and the primary checkout has `path`."""
        return self.primary not in (None, self.root) and os.path.exists(f"{self.primary}/{path}")

    def read_text(self, path: str) -> str | None:
        """A file's text, or None where there is no such file."""
        try:
            return (self.root / path).read_text("utf-8-sig", "replace")
        except (OSError, ValueError):
            return None


def joined(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths))


def parent_folders(folder: str) -> list[str]:
    """A folder given from the root, then each above it, ending with the root itself."""
    parts = [] if folder == "." or folder.startswith(("/", "..")) else folder.split("/")
    return [*("/".join(parts[:length]) for length in range(len(parts), 0, -1)), "."]


def is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path.rstrip('/')}/".startswith(f"{folder.rstrip('/')}/")
