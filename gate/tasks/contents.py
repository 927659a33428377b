"""Lists the files in a worktree that no commit contains."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from checks.config.registry import Registry
from checks.files.checkout import is_within
from checks.files.fingerprint import Stamp, stamp
from checks.files.memo import list_folder
from checks.files.outputs import Outputs
from checks.install.roles import files_at_risk, role_of
from checks.install.unproven_files import unproven_files
from gate.git.checkouts import clean_checkout_entries
from gate.git.git_folder import staged_paths
from gate.ledger.tasks import Task
from gate.registry import active_registry
from gate.tasks.agent_files import is_as_copied
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

TreeStats = dict[str, Stamp | int]
LOCAL_SETTINGS = frozenset([".claude/settings.local.json"])
"""Files that a client rewrites by itself. They are saved aside, so that they need not keep a worktree."""


class Contents:
    def __init__(self, workspace: Workspace, task: Task | None) -> None:
        self._workspace, self._task = workspace, task
        self._state = WorktreeState(workspace)
        self.snapshot, self.checkout = self._state.snapshot, self._state.checkout

    def uncommitted(self) -> list[str]:
        """List the uncommitted paths, including those that `git status` hides."""
        staged = staged_paths(self._workspace.repo.git_dir)
        for path, inner in self.snapshot.submodules.items():
            staged += [f"{path}/{name}" for name in staged_paths(inner.repo.git_dir)]
        return sorted({*self._state.uncommitted, *staged})

    def irreplaceable(self) -> list[str]:
        """List the ignored paths that are not a dependency, a cache, a check's output or an unchanged copy."""
        return [path for entry in self.checkout.ignored for path in self._irreplaceable_in(entry)]

    def unproven(self) -> list[str]:
        """List the files in dependencies that no installer or setup is proven to have written."""
        return unproven_files(self.checkout, list(clean_checkout_entries(self._workspace.repo)))

    def _irreplaceable_in(self, entry: str) -> Iterator[str]:
        root, copies = self.checkout.root, self._task.copies if self._task else {}
        if self._task and entry in copies:
            if not is_as_copied(self._workspace.repo, self._task, entry):
                yield entry
        elif entry.endswith("/") and any(is_within(copy, entry) for copy in (*copies, *LOCAL_SETTINGS)):
            for path in (entry + name for name in list_folder(root / entry)):
                yield from self._irreplaceable_in(f"{path}/" if _is_folder(root / path) else path)
        elif (role := role_of(self.checkout, self._registry, entry)) is None:
            yield entry
        elif role == "output":  # a check made build/, but anybody may have saved a file there since
            files = files_at_risk(self.checkout, entry.rstrip("/"))
            yield from (path for path in files if not self._outputs.is_unchanged(path))

    @cached_property
    def _outputs(self) -> Outputs:
        return Outputs(self.checkout)

    @cached_property
    def _registry(self) -> Registry:
        return active_registry(self._workspace).registry


def stat_tree(root: Path) -> TreeStats:
    """Map every file to its stamp and every folder to its device, ignored or not. Any write changes the result."""
    found: TreeStats = {}
    folders = [""]
    for folder in folders:
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                    found[folders[-1]] = status.st_dev
                else:
                    found[folder + entry.name] = stamp(status)
    return found


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
