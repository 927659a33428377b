"""Finds pairs of open branches that each merge cleanly now, but cannot both land."""

import contextlib
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from checks.errors import GateError
from checks.files.checkout import parent_folders
from gate.conflicts.migrations import Positions, added_migrations, sibling_migrations
from gate.git.trees import changes_between
from gate.workspace import Workspace

MAX_NEW_MERGES = 100
"""The merges that one call tries. A hundred branches that edit one file make 4,950 pairs."""
_MERGES = "merges between open branches"


class Branch(NamedTuple):
    name: str
    parent: str
    parent_tip: str
    base: str
    commit: str
    parent_conflicts: list[str]


class Overlap(NamedTuple):
    other: str
    """Another branch, or the parent once a sibling migration has landed there."""
    text: list[str]
    """The paths that conflict in a merge of the two."""
    migrations: list[str]


class Overlaps(NamedTuple):
    by_name: dict[str, list[Overlap]]
    uncompared_pairs: int


class _Diff(NamedTuple):
    paths: set[str]
    folders: set[str]
    migrations: Positions


def find_overlaps(workspace: Workspace, branches: list[Branch]) -> Overlaps:
    """Compare the branches that have the same parent. Only pairs that change a common path are merged."""
    diffs = [_diff(workspace, branch.base, branch.commit) for branch in branches]
    # Neighbours come first, so that every branch is compared with some other before the limit is reached.
    pairs = sorted(combinations(range(len(branches)), 2), key=lambda pair: pair[1] - pair[0])
    pairs = [(a, b) for a, b in pairs if branches[a].parent == branches[b].parent]
    commits = {(a, b): (branches[a].commit, branches[b].commit) for a, b in pairs if _touch(diffs[a], diffs[b])}
    merges = _merge_pairs(workspace, list(commits.values()))
    found = defaultdict(list)
    for branch, diff in zip(branches, diffs, strict=True):
        landed = _diff(workspace, branch.base, branch.parent_tip).migrations if diff.migrations else {}
        if migrations := sibling_migrations(diff.migrations, landed):
            found[branch.name].append(Overlap(branch.parent, [], migrations))
    for a, b in pairs:
        ours, theirs = branches[a], branches[b]
        # If one is based on a newer parent, the merge also shows the other's conflicts with that parent.
        with_parent = ours.parent_conflicts + theirs.parent_conflicts
        text = [path for path in merges.get((ours.commit, theirs.commit), ()) if path not in with_parent]
        migrations = sibling_migrations(diffs[a].migrations, diffs[b].migrations)
        if text or migrations:
            found[ours.name].append(Overlap(theirs.name, text, migrations))
            found[theirs.name].append(Overlap(ours.name, text, migrations))
    return Overlaps(dict(found), sum(pair not in merges for pair in commits.values()))


def _diff(workspace: Workspace, base: str, commit: str) -> _Diff:
    def read() -> tuple[set[str], set[str], Positions]:
        changes = changes_between(workspace.repo, base, commit)
        paths = {change.path for change in changes}
        folders = {folder for path in paths for folder in parent_folders(path)}
        return paths, folders, added_migrations(workspace.repo, changes)

    return _Diff(*workspace.cache.remember(("changed paths", base, commit), read))


def _touch(one: _Diff, other: _Diff) -> bool:
    """Whether both change one path, or one has a file where the other has a folder."""
    return bool(one.paths & other.paths or one.paths & other.folders or one.folders & other.paths)


def _merge_pairs(workspace: Workspace, pairs: list[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    """Return the conflicting paths of pairs of commits. All pairs share a cache entry, so that it takes one read."""
    cached = (workspace.cache.get(_MERGES) or {}) if pairs else {}
    merges = {pair: cached[pair] for pair in pairs if pair in cached}
    if new := [pair for pair in pairs if pair not in merges][:MAX_NEW_MERGES]:
        from gate.git.diffs.merges import sandbox

        with sandbox(workspace.repo) as scratch:
            for pair in new:
                with contextlib.suppress(GateError):  # a pair that Git cannot merge is reported as not compared
                    merges[pair] = scratch.merge(*pair).conflicts or []
        workspace.cache.put(_MERGES, merges)
    return merges
