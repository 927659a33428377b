"""Finds a worktree's uncommitted changes, and whether it changed during a run."""

import os
from collections.abc import Callable

from checks.files.checkout import Checkout, parent_folders
from checks.files.kinds import is_source
from checks.files.outputs import remember_outputs, untracked_outputs
from checks.findings import Finding
from checks.hints import VERIFY_CLEAN
from checks.text import format_list
from gate.git.git_folder import operation_in_progress
from gate.git.snapshots.listings import hidden_from_status, matching
from gate.git.snapshots.snapshot import Snapshot, SnapshotChanges
from gate.git.snapshots.working_files import FileState
from gate.git.trees import GITLINK, Entry
from gate.verify.verdicts import Reason
from gate.workspace import Workspace

_MAX_PATHS = 50


class WorktreeState:
    def __init__(
        self, workspace: Workspace, snapshot: Snapshot | None = None, checkout: Checkout | None = None
    ) -> None:
        """`checkout`, if given, must have been made from `snapshot`."""
        self.snapshot = snapshot = snapshot or Snapshot(workspace.repo)
        self.checkout = checkout = checkout or workspace.checkout(snapshot.ignored, snapshot.paths_index)
        self._outputs = untracked_outputs(checkout)
        self.uncommitted: dict[str, Entry | None] = dict(snapshot.edited)
        """How the worktree differs from HEAD, without nested worktrees and the outputs of earlier runs."""
        for path, state in snapshot.untracked.items():
            if self._outputs.get(path) != _content_id(state) and checkout.root / path not in checkout.others:
                # A nested repository has no content id, so it gets a random one that matches nothing.
                unique = Entry(GITLINK, os.urandom(len(snapshot.head.commit) // 2).hex())
                self.uncommitted[path.rstrip("/")] = state.entry if state else unique
        self.is_sound = True
        """Whether every check so far saw the snapshot's content, as of the last `update`."""
        self._changed: list[str] = []
        self._more_uncommitted: list[str] = []
        self._from_failures = set(checkout.state.get("outputs-of-failures") or ()) & snapshot.untracked.keys()

    @property
    def earlier_outputs(self) -> set[str]:
        """The untracked files that earlier runs left."""
        return self._outputs.keys() & self.snapshot.untracked.keys() - self.uncommitted.keys()

    @property
    def is_commit_intact(self) -> bool:
        """Whether the content was HEAD's when the run began, and no tracked file has changed since."""
        return not (self.uncommitted or self._changed)

    def update(
        self,
        found: SnapshotChanges,
        rewrites: list[str],
        only_metadata: Callable[[str], bool],
        written: set[str],
        *,
        failed: bool,
    ) -> None:
        """Take in what has changed since the snapshot. `written` has the files that the checks wrote."""
        excused = {*matching(found.restored, rewrites), *filter(only_metadata, found.restored)}
        self._changed = [path for path in found.tracked if path not in excused]
        if found.head_moved:
            self._changed.insert(0, "HEAD")

        not_ours = {path for path in self.snapshot.untracked if path not in self._outputs}
        left = {path: state for path, state in found.untracked.items() if path not in not_ours}
        outputs = {path: _content_id(state) for path, state in left.items() if path in written and not is_source(path)}
        created = {folder for path in written for folder in parent_folders(path)}
        remember_outputs(
            self.checkout, outputs, {entry for entry in found.newly_ignored if entry.rstrip("/") in created}
        )

        # A test that fails and writes its missing snapshot passes the next time, on a file that is in no commit.
        # Reports are rewritten by each run. A failure's output that a pass leaves alone may be why it passed.
        relied_on = self._from_failures - left.keys()
        if self._from_failures or (failed and outputs):
            self.checkout.state.put("outputs-of-failures", relied_on | (outputs.keys() if failed else set()))
        new_work = [path for path, state in left.items() if state and path not in outputs]
        self._more_uncommitted = [*new_work, *(() if failed else relied_on - self.uncommitted.keys())]
        self.is_sound = not (self._changed or self._more_uncommitted or not_ours & found.untracked.keys())

    def blockers(self) -> dict[Reason, list[Finding]]:
        """Return the blockers that the worktree's content causes, as of the last `update`."""
        blockers: dict[Reason, list[Finding]] = {}
        if self._changed:
            blockers["changed-during-run"] = _per_path("changed-during-run", self._changed, "changed during the run")
        if paths := sorted([*self.uncommitted, *self._more_uncommitted]):
            findings = blockers["uncommitted-changes"] = _per_path("uncommitted-changes", paths, "is not committed")
            if operation := operation_in_progress(self.snapshot.repo.git_dir):
                message = f"A {operation} is in progress: finish or abort it first"
                findings.append(Finding("unfinished-operation", message))
            inside = tuple(f"{path}/" for path in self.snapshot.submodules)
            listed = [path for path in paths[:_MAX_PATHS] if not path.startswith(inside)]
            if listed and (hidden := hidden_from_status(self.snapshot.repo, listed)):
                message = (
                    f"`git status` hides changes to {format_list(hidden)}. The cause is "
                    "assume-unchanged, skip-worktree, a sparse checkout, core.fileMode, converted line endings "
                    "or a restored time"
                )
                findings.append(Finding("hidden-from-status", message, path=hidden[0], fix=VERIFY_CLEAN.hint()))
        return blockers


def _content_id(state: FileState | None) -> str:
    return state.entry.oid if state else ""


def _per_path(kind: str, paths: list[str], predicate: str) -> list[Finding]:
    findings = [Finding(kind, f"{path} {predicate}", True, path=path) for path in paths[:_MAX_PATHS]]
    if len(paths) > _MAX_PATHS:
        findings.append(Finding(kind, f"The same applies to {len(paths) - _MAX_PATHS} more paths", True))
    return findings
