"""Records the files that checks are proven to have written, so that they are not mistaken for a person's work."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from checks.files.checkout import Checkout
from checks.files.fingerprint import stamp
from checks.files.memo import list_folder


class Producer(NamedTuple):
    """The run that wrote some outputs."""

    started_ns: int
    passed: bool
    sources: list[str] | None
    """The project's files that it used. None if it was not traced."""
    tree: str


class Outputs:
    """Each output in a checkout, with its file stamp and its producer."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        files, producers = checkout.state.get("outputs") or ({}, {})
        self._files: dict[str, tuple[object, str]] = files
        self._producers = {id: Producer(*fields) for id, fields in producers.items()}

    def __contains__(self, path: str) -> bool:
        return path in self._files

    def is_unchanged(self, path: str) -> bool:
        """Whether a check wrote this path, and nobody has since."""
        return path in self._files and self._files[path][0] == self._stamp(path)

    def forget_edited(self) -> None:
        """Drop from this object the outputs that somebody has changed or deleted. The stored record is unchanged."""
        self._files = {path: entry for path, entry in self._files.items() if self.is_unchanged(path)}

    def producer_of(self, path: str) -> Producer:
        return self._producers[self._files[path][1]]

    def missing_beside(self, path: str) -> str | None:
        """Return an output of the same run as `path` that has been deleted and not replaced."""
        siblings = (other for other, (_, id) in self._files.items() if id == self._files[path][1])
        return next((other for other in siblings if self._stamp(other) is None and not self._is_replaced(other)), None)

    def _is_replaced(self, path: str) -> bool:
        """Whether a newer file differs from `path` only in its numbers, as when names have a time or a process id."""
        folder, name = os.path.split(path)
        pattern = r"\d+".join(map(re.escape, re.split(r"\d+", name)))
        alike = (each for each in list_folder(self._checkout.root / folder) if re.fullmatch(pattern, each))
        return any(self._files.get(os.path.join(folder, each), (0, ""))[1] != self._files[path][1] for each in alike)

    def add(self, paths: Iterable[str], producer: Producer) -> None:
        id = os.urandom(4).hex()
        if added := {path: (self._stamp(path), id) for path in paths}:
            self._files = {path: entry for path, entry in (self._files | added).items() if self._stamp(path)}
            self._producers[id] = producer
            in_use = {id: tuple(self._producers[id]) for _, id in self._files.values()}
            self._checkout.state.put("outputs", (self._files, in_use))

    def _stamp(self, path: str) -> object:
        try:
            status = os.lstat(f"{self._checkout.root}/{path}")
        except OSError:
            return None
        return "folder" if stat.S_ISDIR(status.st_mode) else stamp(status)


def untracked_outputs(checkout: Checkout) -> dict[str, str]:
    """Map each output that Git does not ignore, such as coverage.xml, to the id of the content that a run left."""
    return dict(checkout.state.get("proven-untracked-outputs") or {})


def ignored_outputs(checkout: Checkout) -> set[str]:
    """Return the entries of `checkout.ignored` that a run created. A person may have saved files inside one since."""
    return set(checkout.state.get("ignored-outputs") or ())


def remember_outputs(checkout: Checkout, untracked: Mapping[str, str], ignored: set[str]) -> None:
    if untracked:
        present = {path: id for path, id in untracked_outputs(checkout).items() if (checkout.root / path).exists()}
        checkout.state.put("proven-untracked-outputs", present | dict(untracked))
    if ignored:
        checkout.state.put("ignored-outputs", ignored_outputs(checkout).intersection(checkout.ignored) | ignored)
