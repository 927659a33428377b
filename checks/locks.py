"""File locks that end with their process. A lock file is never deleted, because that would allow two holders."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from checks.errors import GateError

POLL_SECONDS = 0.02
WAIT_SECONDS = 600


def try_lock(path: Path) -> int | None:
    """Take the lock and return its descriptor, or None if it is held. Closing every copy releases it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def locked(
    path: Path,
    waiting: Callable[[], None] = lambda: None,
    *,
    holder: str = "another foremerge command",
    seconds: float = WAIT_SECONDS,
) -> Iterator[int]:
    """Hold the lock on a file or an existing folder, after waiting at most `seconds` for its `holder`.

    Meanwhile `waiting` is called repeatedly, and may raise to give up.
    """
    deadline = time.monotonic() + seconds
    while (descriptor := try_lock(path)) is None:
        waiting()
        if time.monotonic() > deadline:
            message = f"Waited more than {seconds:g}s for {holder}, which holds the lock {path}"
            raise GateError("LOCK_TIMEOUT", message, "Try again once it has ended. If it is suspended, resume it.")
        time.sleep(POLL_SECONDS)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
