"""Answers worked out from files, kept for as long as those files are untouched. A warm diagnosis only stats."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from checks.files.checkout import Checkout
from checks.files.fingerprint import CLOCK_TICK_NS, Stamp, stamp

T = TypeVar("T")


class Reads:
    """Reads files, and notes each one that the answer depends on. A missing file reads as empty."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp | None] = {}

    def watch(self, path: str | Path) -> bool:
        """Whether it exists."""
        return self.stamps.setdefault(str(path), _stamp_of(str(path))) is not None

    def content(self, path: str | Path, limit: int = -1) -> bytes:
        self.watch(path)
        return read_start(path, limit)

    def text(self, path: str | Path, limit: int = -1) -> str:
        return self.content(path, limit).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def names(self, folder: str | Path) -> list[str]:
        self.watch(folder)
        return list_folder(folder)

    def json(self, path: str | Path) -> dict[str, Any]:
        """Empty where the file is malformed: the check's own tool will say so better."""
        import json

        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(self.text(path)))
        return {}

    def toml(self, path: str | Path) -> dict[str, Any]:
        import tomllib

        with contextlib.suppress(ValueError):
            return tomllib.loads(self.text(path))
        return {}

    def yaml(self, path: str | Path) -> dict[str, Any]:
        """Merge the file's documents: a pnpm lockfile can have two, and the project's own comes last."""
        if not self.watch(path):
            return {}
        import yaml

        with contextlib.suppress(yaml.YAMLError, ValueError):
            documents = yaml.load_all(self.text(path), yaml.CSafeLoader)
            return {key: value for document in documents for key, value in table(document).items()}
        return {}


def memoised(checkout: Checkout, key: object, compute: Callable[[Reads], T]) -> T:
    """`compute` returns plain values, and `key` names whatever they depend on apart from what it reads."""
    key = "memo", str(checkout.root), key
    known: tuple[dict[str, Stamp | None], T] | None = checkout.cache.get(key)
    if known and all(_stamp_of(path) == before for path, before in known[0].items()):
        return known[1]
    reads, settled = Reads(), time.time_ns() - CLOCK_TICK_NS
    value = compute(reads)
    if all(each is None or each[0] < settled for each in reads.stamps.values()):
        checkout.cache.put(key, (reads.stamps, value))
    return value


def per_index(checkout: Checkout, key: object, compute: Callable[[], T]) -> T:
    """For an answer that depends only on what is tracked."""

    def watching(reads: Reads) -> T:
        reads.watch(checkout.git.index)
        return compute()

    return memoised(checkout, key, watching)


def table(data: object, *keys: str) -> dict[str, Any]:
    """The table under these keys of a manifest; empty where there is none, or something else stands there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def items(value: object) -> list[Any]:
    """A manifest's list; empty where something else stands there."""
    return list(value) if isinstance(value, list | tuple) else []


def read_start(path: str | Path, limit: int = -1) -> bytes:
    """Empty for anything but a readable, regular file."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(limit)
    return b""


def list_folder(folder: str | Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _stamp_of(path: str) -> Stamp | None:
    try:
        return stamp(os.stat(path))
    except (OSError, ValueError):
        return None
