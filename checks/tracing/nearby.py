"""Finds the outside files that a check may have reached by a path relative to its checkout.

From another checkout, `../library` or a `node_modules` in a parent folder can be another file or none. A trace has only
the resolved path, so any path counts that shares a parent folder with the checkout and has no other explanation.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from checks.files.checkout import is_within

_MAX_STEPS_TO_TOP = 2  # from a deeper checkout, a folder in / is reached by its absolute path
_SYSTEM_FOLDERS = r"/(?:s?bin|dev|etc|gnu|home|lib|libx?32|lib64|nix|opt|proc|root|run|snap|sys|tmp|usr|var|\..*)"


def nearby_paths(paths: Iterable[str], root: str, env: Mapping[str, str], mentions: Iterable[str]) -> dict[str, str]:
    """Map each entry of a folder above `root` that leads to one of `paths`, as a relative path, to the entry.

    What a variable or one of the `mentions` names was found by its absolute path, and is left out.
    """
    parents = [os.path.join(parent, "") for parent in Path(root).parents]  # the nearest first
    if len(parents) > _MAX_STEPS_TO_TOP:
        parents.pop()
    entries = set()
    for path in paths:
        if parent := next(filter(path.startswith, parents), None):
            entries.add(parent + path[len(parent) :].partition("/")[0])
    named = " ".join([*mentions, *env.values()])
    shared = {os.path.realpath(folder) for folder in (env.get("HOME"), env.get("TMPDIR"), "/tmp") if folder}
    return {
        os.path.relpath(entry, root): entry
        for entry in entries
        if not is_within(root, entry) and not _is_named(entry, named) and not _belongs_to_a_tool(entry, root, shared)
    }


def _is_named(entry: str, text: str) -> bool:
    """Whether `text` has this path or one below it, and not just a longer one such as `app-agent` or `/srv/app`."""
    return re.search(rf"""(?<![\w.-]){re.escape(entry)}(?:[/:;'"\s]|$)""", text) is not None


def _belongs_to_a_tool(entry: str, root: str, shared: set[str]) -> bool:
    """Whether a tool probably found `entry` through one of the `shared` folders, as with ~/.cargo and /tmp/jest.

    The system's own folders count too, and those that contain a shared one.
    """
    folder, name = os.path.split(entry)
    if folder == "/":
        return bool(re.fullmatch(_SYSTEM_FOLDERS, entry)) or any(is_within(each, entry) for each in shared)
    return folder in shared and (name.startswith(".") or os.path.dirname(root) != folder)
