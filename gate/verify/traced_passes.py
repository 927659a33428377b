"""Decides whether a traced pass is valid here: whether everything that it used is the same."""

import os
import posixpath
from collections.abc import Iterator

from checks.cache import Cache
from checks.files.checkout import parent_folders
from checks.files.fingerprint import ExternalInput, Fingerprints
from checks.tracing.outside import first_changed
from checks.tracing.records import Usage
from gate.git.diffs.tree_diffs import changed_entries
from gate.ledger.check_runs import CheckRun
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_Changes = list[tuple[str, bool]]


def save_usage(cache: Cache, log: str, tree: str, usage: Usage) -> None:
    """Store what the run that wrote `log` used, and the tree that it ran on. Each part is read only when needed."""
    cache.put(("usage outside", log), usage.outside)
    cache.put(("usage", log), tuple(usage._replace(outside={})))
    cache.put(("usage tree", log), tree)


class TracedPasses:
    def __init__(self, workspace: Workspace, state: WorktreeState, tree: str, *, clean: bool) -> None:
        """`tree` is the id of the worktree's content, whether or not that is committed."""
        self._workspace, self._state, self._tree, self._clean = workspace, state, tree, clean
        self._fingerprints = Fingerprints(state.checkout)
        self._changes: dict[str, _Changes] = {}
        """How HEAD differs from each earlier pass's tree."""
        self._ruled_out: dict[str | None, str] = {}
        """Why the pass with each log cannot be valid for this content."""

    def compare(self, runs: list[CheckRun], key: str) -> Iterator[tuple[CheckRun, Usage | None, str | None]]:
        """Yield each pass with what it used, or with why it is not valid here. `key` is the cache key."""
        cache = self._workspace.cache
        trees = [cache.get(("usage tree", run.log)) for run in runs]
        changes: dict[str, _Changes] | None = None
        for run, tree in sorted(zip(runs, trees, strict=True), key=lambda pair: pair[1] != self._tree):
            if why := self._ruled_out.get(run.log):
                yield run, None, why
                continue
            if tree is None or (stored := cache.get(("usage", run.log))) is None:
                continue
            usage = Usage(*stored)
            why = self._why_not_portable(run, usage)
            if not why and tree != self._tree:
                if usage.whole_tree:
                    why = None if run.key == key else "files changed"
                else:
                    if changes is None:  # one Git process compares every pass's tree
                        changes = self._changes_since(set(filter(None, trees)))
                    why = self._first_used(usage, changes.get(tree))
            if why:
                self._ruled_out[run.log] = why
                yield run, None, why
            elif (outside := cache.get(("usage outside", run.log))) is not None:
                usage = usage._replace(outside=outside)
                yield run, usage, self._changed_outside_git(usage)

    def has_outside_change(self, run: CheckRun) -> bool:
        """Whether a file outside the repository has changed since this run used it."""
        return bool(first_changed(self._workspace.cache.get(("usage outside", run.log)) or {}))

    def _why_not_portable(self, run: CheckRun, usage: Usage) -> str | None:
        """Say how a pass depends on the worktree that it ran in, if that matters here."""
        if usage.uncommitted_git:
            return "it used Git while files were uncommitted"
        for relative, path in usage.nearby.items():
            if os.path.realpath(self._state.checkout.root / relative) != os.path.realpath(path):
                return f"it used {relative}, which is another path from here"
        if self._clean and not run.clean:
            if usage.own_server:
                return "it passed against a server in another checkout"
            if usage.old_output:
                return "it passed on an earlier run's output"
        return None

    def _first_used(self, usage: Usage, committed: _Changes | None) -> str | None:
        """Name the first changed path that the pass used. `committed` is None if Git does not have the pass's tree."""
        if committed is None:
            return "files changed"
        for path, came_or_went in [*committed, *self._uncommitted()]:
            if path in usage.paths or (came_or_went and (posixpath.dirname(path) or ".") in usage.listed):
                return f"{path} changed"
        return None

    def _changes_since(self, trees: set[str]) -> dict[str, _Changes]:
        cache, head = self._workspace.cache, self._state.snapshot.head.tree
        known, wanted = self._changes, trees - self._changes.keys()
        known |= {tree: changes for tree in wanted if (changes := cache.get(("entries", tree, head))) is not None}
        if unknown := wanted - known.keys():
            for tree, changes in changed_entries(self._workspace.repo, unknown, head).items():
                known[tree] = changes
                cache.put(("entries", tree, head), changes)
        return known

    def _uncommitted(self) -> Iterator[tuple[str, bool]]:
        """Yield each uncommitted path, and whether it came or went. If it did, so may the folders above it."""
        for path, entry in self._state.uncommitted.items():
            came_or_went = entry is None or path not in self._state.snapshot.edited
            yield path, came_or_went
            if came_or_went:
                yield from ((folder, True) for folder in parent_folders(path)[1:-1])

    def _changed_outside_git(self, usage: Usage) -> str | None:
        root = self._state.checkout.root
        installs = (
            path for path, was in usage.installs.items() if self._fingerprints.of(ExternalInput(root / path)) != was
        )
        path = next(installs, None) or first_changed(usage.outside)
        return f"{path} changed" if path else None
