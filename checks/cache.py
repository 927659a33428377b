"""An on-disk cache for values that are slow to compute and safe to lose."""

import contextlib
import hashlib
import marshal
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def digest(*parts: object) -> str:
    """Return a stable hash of plain values."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def replace_file(path: Path, content: bytes | bytearray, mode: int = 0o600) -> None:
    """Write a file atomically, so that a reader or a crash never sees partial content."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_older(folder: Path, days: float) -> None:
    """Delete the files in `folder` that were last written more than `days` ago."""
    oldest = time.time() - days * 86400
    with contextlib.suppress(FileNotFoundError):
        for entry in os.scandir(folder):
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry)


class Cache:
    """Stores values that `marshal` supports, one per file. An entry that cannot be read or written is a miss."""

    def __init__(self, folder: Path, version: str) -> None:
        self.folder = folder
        self._version = version

    def get(self, key: object) -> Any:
        try:
            return marshal.loads(self._path(key).read_bytes())
        except (OSError, EOFError, ValueError, TypeError):
            return None

    def put(self, key: object, value: Any) -> None:
        with contextlib.suppress(OSError):
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            replace_file(self._path(key), marshal.dumps(value))

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Return the cached value, or compute and store it. `key` must include everything that it depends on."""
        value: T | None = self.get(key)
        if value is None:
            value = compute()
            self.put(key, value)
        return value

    def _path(self, key: object) -> Path:
        return self.folder / digest(self._version, key)
