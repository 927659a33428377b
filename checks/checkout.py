"""A checkout, described as a plain value by whoever knows Git."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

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
        return self._holding(f"{suffix}\0")

    def named(self, name: str) -> Iterator[str]:
        """Every path whose last part is `name`."""
        return (path for path in self.ending(name) if path.rpartition("/")[2] == name)

    def _holding(self, needle: str) -> Iterator[str]:
        text, end = self._text, 0
        while (found := text.find(needle, end)) >= 0:
            start, end = text.rfind("\0", 0, found + 1) + 1, text.find("\0", found + 1)
            yield text[start:end]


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

    def foreign_owner(self, path: str | Path) -> Path | None:
        """The other checkout that `path` leads into, links followed. With nested checkouts, the innermost owns it."""
        real = os.path.realpath(self.root / path) + "/"
        owners = (root for root in (self.root, *self.others) if real.startswith(f"{root}/"))
        owner = max(owners, key=lambda root: len(root.parts), default=None)
        return None if owner == self.root else owner

    def read_text(self, path: str) -> str | None:
        """A file's text, or None where there is no such file."""
        try:
            return (self.root / path).read_text("utf-8-sig", "replace")
        except (OSError, ValueError):
            return None
