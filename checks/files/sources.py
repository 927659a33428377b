"""Records the files that a setup made its products from, and finds out whether they have changed."""

import hashlib
import os
import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from checks.cache import digest
from checks.files.checkout import Checkout
from checks.files.memo import Reads, per_index


class Sources(NamedTuple):
    """Each dict maps a file, or a listing such as `proto/*.proto`, to a digest of its state when the setup ran."""

    direct: dict[str, str]
    """A change to one of these makes the product stale in any worktree."""
    possible: dict[str, str]
    """These may matter too. Only the clean checkout, which repairs itself, goes by them."""
    tree: str | None
    """If the sources are unknown, the only tree for which the clean checkout may keep the product."""


def recorded_sources(checkout: Checkout) -> dict[str, Sources]:
    return {path: Sources(*fields) for path, fields in (checkout.state.get("setup-sources") or {}).items()}


def record_sources(checkout: Checkout, path: str, sources: Sources) -> None:
    checkout.state.put("setup-sources", (checkout.state.get("setup-sources") or {}) | {path: tuple(sources)})


def changed_sources(checkout: Checkout, known: dict[str, str]) -> list[str]:
    return [name for name, state in states_of(checkout, known).items() if state != known[name]]


def states_of(checkout: Checkout, names: Iterable[str]) -> dict[str, str]:
    ordered = sorted(names)

    def state(name: str, reads: Reads) -> str:
        folder, pattern = posixpath.split(name)
        if pattern.startswith("*"):
            start = len(folder) + 1 if folder else 0
            entries = {path[start:].partition("/")[0] for path in checkout.tracked.under(folder)}
            return digest(sorted(entry for entry in entries if entry.endswith(pattern[1:])))
        if not reads.watch(checkout.root / name):
            return ""
        if os.path.isdir(checkout.root / name):
            return "folder"
        return hashlib.sha256(reads.content(checkout.root / name)).hexdigest()[:32]

    def read(reads: Reads) -> dict[str, str]:
        return {name: state(name, reads) for name in ordered}

    return per_index(checkout, ("sources", digest(ordered)), read) if ordered else {}
