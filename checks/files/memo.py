"""Caches results computed from files until one of the files changes. A warm diagnosis then only calls stat."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from checks.files.checkout import Checkout
from checks.files.fingerprint import CLOCK_TICK_NS, Stamp, stamp
from checks.files.nesting import parse_toml, shallow_yaml

T = TypeVar("T")


class Reads:
    """Reads files, and records each as something that the result depends on. A missing file reads as empty."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp | None] = {}

    def watch(self, path: str | Path) -> bool:
        """Record that the result depends on `path`, and return whether it exists."""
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
        """Return an empty dict if the file is malformed. The check's own tool will give a better error."""
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            return dict(json.loads(self.text(path)))
        return {}

    def toml(self, path: str | Path) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return parse_toml(self.text(path))
        return {}

    def yaml(self, path: str | Path) -> dict[str, Any]:
        """Merge the file's documents. A pnpm lockfile can have two, and the project's own comes last."""
        if not self.watch(path):
            return {}
        import yaml

        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            documents = yaml.load_all(shallow_yaml(self.text(path)), yaml.CSafeLoader)
            return {key: value for document in documents for key, value in table(document).items()}
        return {}


def memoised(checkout: Checkout, key: object, compute: Callable[[Reads], T], *watched: Path) -> T:
    """Cache `compute`, which returns plain values. `key` must cover all that it depends on besides what it reads."""
    key = "memo", str(checkout.root), key
    known: tuple[dict[str, Stamp | None], T] | None = checkout.cache.get(key)
    if known and all(_stamp_of(path) == before for path, before in known[0].items()):
        return known[1]
    reads, settled = Reads(), time.time_ns() - CLOCK_TICK_NS
    for path in watched:
        reads.watch(path)
    value = compute(reads)
    if all(each is None or each[0] < settled for each in reads.stamps.values()):
        checkout.cache.put(key, (reads.stamps, value))
    return value


def per_index(checkout: Checkout, key: object, compute: Callable[[Reads], T]) -> T:
    """Cache a result like `memoised`, and also compute it again when Git's index changes."""
    return memoised(checkout, key, compute, checkout.git.index)


def per_paths(checkout: Checkout, key: object, compute: Callable[[], T]) -> T:
    """Cache a result that depends only on the tracked paths, so that it survives a commit that only edits files."""
    index = checkout.git.paths_index
    return memoised(checkout, (key, str(index)), lambda _: compute(), index)


def table(data: object, *keys: str) -> dict[str, Any]:
    """Return the dict under these nested keys of a manifest, or an empty one if the value is not a dict."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def items(value: object) -> list[Any]:
    """Return a manifest's value as a list, or an empty list if it is anything else."""
    return list(value) if isinstance(value, list | tuple) else []


def read_start(path: str | Path, limit: int = -1) -> bytes:
    """Return up to `limit` bytes of a file, or no bytes unless it is a readable, regular file."""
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
