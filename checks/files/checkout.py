"""Describes a checkout to this package, which does not run Git itself."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from checks.cache import Cache


class TrackedPaths:
    """The tracked paths, relative to the root. They are listed on first use and searched as one string, for speed."""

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
        """Yield every path below `folder`, at any depth."""
        return iter(self) if folder in ("", ".") else self._containing(f"\0{folder.rstrip('/')}/")

    def ending(self, suffix: str) -> Iterator[str]:
        return self._containing(f"{suffix}\0") if suffix else iter(self)

    def named(self, name: str) -> Iterator[str]:
        """Yield every path whose base name is `name`, in which `*` is a wildcard."""
        if "*" in name:
            literal = max(re.split(r"[*?]|\[.*\]", name), key=len)
            paths = self._containing(literal) if literal else iter(self)
            return (path for path in paths if fnmatchcase(path.rpartition("/")[2], name))
        return (path for path in self.ending(name) if path.rpartition("/")[2] == name)

    def _containing(self, needle: str) -> Iterator[str]:
        text, end = self._text, 0
        while (found := text.find(needle, end)) >= 0:
            start, end = text.rfind("\0", 0, found + 1) + 1, text.find("\0", found + 1)
            yield text[start:end]


class Layout(NamedTuple):
    """The tracked paths that are not plain files."""

    links: list[str]
    submodules: list[str]
    large_files: list[str]
    """The files that Git LFS stores."""


class GitQueries(Protocol):
    """The questions about a checkout that need Git. Each call starts a process, so callers cache the results."""

    @property
    def index(self) -> Path:
        """A file that changes whenever the tracked paths or their staged content do."""

    @property
    def paths_index(self) -> Path:
        """A file that changes whenever the tracked paths, their modes or their attributes do."""

    def of(self, root: Path) -> "GitQueries":
        """Return the queries for another checkout."""

    def layout(self) -> Layout: ...

    def submodule_paths(self, gitmodules: Path) -> list[tuple[str, bool]]:
        """Return each path in a .gitmodules file, and whether `git submodule update` checks it out."""

    def tracked_matching(self, patterns: Sequence[str]) -> list[str]: ...

    def ignored(self, among: Path | None = None) -> list[str]:
        """List the ignored paths like `Checkout.ignored`. With `among`, only those that match that gitignore file."""

    def ignore_rule(self, path: str) -> str | None:
        """Return the rule that ignores a path, as `FILE:LINE:PATTERN`, or None if it is not ignored."""

    def files_matching(self, expression: str, globs: Sequence[str]) -> list[str]:
        """Return the tracked files with a line that matches this POSIX extended regular expression."""

    def removed_lines(self, paths: Sequence[str]) -> str:
        """Return the lines that recent commits and uncommitted edits removed from these files."""

    def ever_tracked(self, endings: Sequence[str]) -> list[str]:
        """Return the `endings` that match the end of a path in HEAD or any ancestor. They may contain `*`."""

    def changed_since(self, paths: Sequence[str], seconds: int) -> list[str]:
        """Return the `paths` whose content differs from what HEAD had at that Unix time."""


class Checkout(NamedTuple):
    root: Path
    primary: Path | None
    """Where `copy` dependencies come from. It may be `root` itself; a bare repository has none."""
    others: tuple[Path, ...]
    """The roots of the repository's other checkouts."""
    tracked: TrackedPaths
    ignored: tuple[str, ...]
    """The paths that Git ignores here. A wholly ignored folder is one entry, with a trailing slash."""
    cache: Cache
    """Shared by the repository's checkouts. Entries expire, and an upgrade discards them."""
    state: Cache
    """Stored for this checkout alone, for as long as it exists."""
    git: GitQueries

    def foreign_owner(self, path: str | Path) -> Path | None:
        """Return the other checkout that contains `path`, following links. If checkouts are nested, the innermost."""
        if not self.others:
            return None
        real = os.path.realpath(os.path.join(self.root, path)) + "/"
        owners = (root for root in (self.root, *self.others) if real.startswith(f"{root}/"))
        owner = max(owners, key=lambda root: len(root.parts), default=None)
        return None if owner == self.root else owner

    def relative(self, path: str | Path) -> str | None:
        """Return `path` relative to the root, or None if it is outside. Links are not followed."""
        full = os.path.normpath(self.root / path) + "/"
        return (full[len(str(self.root)) + 1 : -1] or ".") if full.startswith(f"{self.root}/") else None

    def nearest(self, folder: str, *names: str) -> str | None:
        """Return `folder` or its closest parent in the checkout that contains one of these names."""
        paths = ((each, f"{self.root}/{each}/{name}") for each in parent_folders(folder) for name in names)
        return next((each for each, path in paths if os.path.exists(path)), None)

    def in_primary(self, path: str) -> bool:
        """Whether this is a linked worktree, and the primary checkout has `path`."""
        return self.primary not in (None, self.root) and os.path.exists(f"{self.primary}/{path}")

    def read_text(self, path: str) -> str | None:
        """Return a file's text, or None if it cannot be read."""
        try:
            return (self.root / path).read_text("utf-8-sig", "replace")
        except (OSError, ValueError):
            return None


def joined(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths))


def parent_folders(folder: str) -> list[str]:
    """Return `folder`, which is relative to the root, then each of its parents, ending with `.`."""
    parts = [] if folder == "." or folder.startswith(("/", "..")) else folder.split("/")
    return [*("/".join(parts[:length]) for length in range(len(parts), 0, -1)), "."]


def is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path.rstrip('/')}/".startswith(f"{folder.rstrip('/')}/")
