"""Lists the ignored paths that are not an install, a cache, a check's output or a declared dependency.

A check may have read one, so its pass is reused only in a checkout that has the same paths. They are not part of the
cache key, or one stray file would stop a worktree from reusing a pass that was made without it.
"""

import hashlib
import os
import posixpath
import stat
from collections.abc import Mapping

from checks.context import CheckContext
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import INSTALLS, is_cache
from checks.files.outputs import ignored_outputs

_NOT_READ_BY_CHECKS = (".log", ".o", ".class", ".swp", "~", ".agent-context", ".agent-parent-branch", ".local.md")
_MAX_PATHS = 300
_MAX_HASHED_BYTES = 1 << 20


def undeclared_paths(context: CheckContext) -> dict[str, str]:
    """Map each undeclared path to a digest of its content. For a folder or a large file, use its type or size."""
    checkout = context.checkout
    keyed = [os.path.relpath(each.path, checkout.root) for each in context.external_inputs]
    outputs = ignored_outputs(checkout)
    found = {}
    for entry in checkout.ignored:
        *folders, name = entry.split("/")
        belongs_to_tool = any(folder[0] == "." or folder in INSTALLS for folder in folders) or is_cache(entry)
        if belongs_to_tool or entry in outputs or name.endswith(_NOT_READ_BY_CHECKS):
            continue
        if not any(is_within(posixpath.normpath(entry), path) for path in keyed):
            found[entry] = _described(checkout, entry)
            if len(found) == _MAX_PATHS:
                break
    return found


def are_here(checkout: Checkout, paths: Mapping[str, str]) -> bool:
    return all(_described(checkout, path) == described for path, described in paths.items())


def _described(checkout: Checkout, path: str) -> str:
    try:
        status = (checkout.root / path).stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_HASHED_BYTES:
            return hashlib.sha256((checkout.root / path).read_bytes()).hexdigest()[:16]
    except OSError:
        return "absent"
    return "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_size} bytes"
