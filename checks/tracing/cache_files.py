"""Records the files that a traced check or setup wrote in a folder that is only named like a cache."""

import os
from collections.abc import Container, Mapping

from checks.files.checkout import Checkout
from checks.files.fingerprint import Stamp, stamp
from checks.files.kinds import is_cache, is_tool_cache
from checks.run.trace import FRESH, WRITE


def recorded_cache_files(checkout: Checkout) -> dict[str, Stamp]:
    return checkout.state.get("cache-files") or {}


def unchanged_cache_files(checkout: Checkout) -> dict[str, Stamp]:
    """Return the recorded files that nobody has changed since."""
    recorded = recorded_cache_files(checkout)
    return {path: known for path, known in recorded.items() if _stamp(checkout, path) == known}


def record_cache_files(checkout: Checkout, used: Mapping[str, int], earlier: Container[str]) -> None:
    """Record what a run created, and what it updated of the `earlier` files. `used` has the trace's flags."""
    written = [path for path, flags in used.items() if flags & WRITE and (flags & FRESH or path in earlier)]
    stamps = {path: known for path in written if _in_generic_cache(path) and (known := _stamp(checkout, path))}
    if stamps:
        checkout.state.put("cache-files", unchanged_cache_files(checkout) | stamps)


def _in_generic_cache(path: str) -> bool:
    parts = path.split("/")
    return any(map(is_cache, parts)) and not any(map(is_tool_cache, parts)) and "node_modules" not in parts


def _stamp(checkout: Checkout, path: str) -> Stamp | None:
    try:
        return stamp(os.lstat(checkout.root / path))
    except OSError:
        return None
