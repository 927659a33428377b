"""Finds code that moved to another search path, such as src/, where the base's configuration would not find it."""

import posixpath
import re
from collections import defaultdict

from gate.git.trees import Change
from gate.verify.test_files.sources import Sources


def moved_files(changes: list[Change], configs: list[str], old: Sources, new: Sources) -> dict[str, Change]:
    """Return each added file in a moved folder, by the path that it would have had before the move.

    A move counts only if one of the changed `configs` names the folder. `changes` has no test files.
    """
    was, now = ("\n".join(each.read(configs).values()) for each in (old, new))
    added = [change for change in changes if not change.old]
    found = {}
    for source, target in sorted(_moved_folders(changes)) if configs else []:
        changes_import_name = old.is_package(source) or new.is_package(target)
        if changes_import_name or not (_names_folder(was, source) or _names_folder(now, target)):
            continue
        prefix = posixpath.join(target, "")
        for change in added:
            before = posixpath.join(source, change.path.removeprefix(prefix))
            if change.path.startswith(prefix) and before not in new.paths and before not in new.folders:
                found[before] = change
    return found


def _moved_folders(changes: list[Change]) -> set[tuple[str, str]]:
    """Return the old and new folders. A file with two possible new paths rules out both: one may be a decoy."""
    added = defaultdict(list)
    for change in changes:
        if not change.old:
            added[posixpath.basename(change.path)].append(change.path)
    certain: set[tuple[str, str]] = set()
    doubtful: set[tuple[str, str]] = set()
    for removed in (change.path for change in changes if not change.new):
        moves = [_differing_folders(removed, path) for path in added[posixpath.basename(removed)]]
        closest = [move for move in moves if len(move[0]) == min(len(source) for source, _ in moves)]
        (certain if len(closest) == 1 else doubtful).update(closest)
    return certain - doubtful


def _differing_folders(old: str, new: str) -> tuple[str, str]:
    while old and new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new


def _names_folder(text: str, folder: str) -> bool:
    return bool(folder) and re.search(rf"\b{re.escape(posixpath.basename(folder))}\b", text) is not None
