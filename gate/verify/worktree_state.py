"""What a worktree holds beyond its commit, and whether a run has left that as it was."""

import os

from checks.files.kinds import is_source
from checks.files.outputs import remember_outputs, untracked_outputs
from checks.findings import Finding
from checks.text import format_list
from gate.git.listings import matching, unseen_by_status
from gate.git.snapshot import Snapshot
from gate.git.trees import GITLINK, Entry
from gate.git.working_files import FileState
from gate.git.worktrees import operation_in_progress
from gate.verify.verdicts import Reason
from gate.workspace import Workspace

_MAX_PATHS = 50


class WorktreeState:
    def __init__(self, workspace: Workspace, snapshot: Snapshot | None = None) -> None:
        """As of `snapshot`, or else of now."""
        self.snapshot = snapshot = snapshot or Snapshot(workspace.repo)
        self.checkout = checkout = workspace.checkout(snapshot.ignored)
        self._outputs = untracked_outputs(checkout)
        self.uncommitted: dict[str, Entry | None] = dict(snapshot.edited)
        """How the worktree differs from HEAD, less nested worktrees and what runs have left."""
        for path, reading in snapshot.untracked.items():
            if self._outputs.get(path) != _content_id(reading) and checkout.root / path not in checkout.others:
                # A nested repository's content has no name, so it gets one that matches nothing.
                unique = Entry(GITLINK, os.urandom(len(snapshot.head.commit) // 2).hex())
                self.uncommitted[path.rstrip("/")] = reading.entry if reading else unique
        self._changed: list[str] = []
        self._more_uncommitted: list[str] = []
        self._from_failures = set(checkout.state.get("outputs-of-failures") or ()) & snapshot.untracked.keys()

    def is_unchanged(self, rewrites: list[str], *, failed: bool) -> bool:
        """Look again. True if all that ran since the snapshot saw the content that the snapshot names."""
        found = self.snapshot.changes()
        regenerated = set(matching(found.restored, rewrites))
        self._changed = ["HEAD"] * found.head_moved + [path for path in found.tracked if path not in regenerated]
        not_ours = {path for path in self.snapshot.untracked if path not in self._outputs}
        left = {path: reading for path, reading in found.untracked.items() if path not in not_ours}
        outputs = {path: _content_id(reading) for path, reading in left.items() if not is_source(path)}
        remember_outputs(self.checkout, outputs, found.newly_ignored)
        # A test that fails and writes its missing snapshot passes the next time, on a file that is in no commit.
        # A report is written again; what a failure left and a pass does not touch may be what made it pass.
        relied_on = self._from_failures - left.keys()
        if self._from_failures or (failed and outputs):
            self.checkout.state.put("outputs-of-failures", relied_on | (outputs.keys() if failed else set()))
        new_sources = [path for path, reading in left.items() if reading and is_source(path)]
        self._more_uncommitted = [*new_sources, *(() if failed else relied_on - self.uncommitted.keys())]
        return not (self._changed or self._more_uncommitted or not_ours & found.untracked.keys())

    def blockers(self) -> dict[Reason, list[Finding]]:
        """The reasons against VERIFIED that the content gives, as of the last look."""
        blockers: dict[Reason, list[Finding]] = {}
        if self._changed:
            blockers["changed-during-run"] = _per_path("changed-during-run", self._changed, "changed during the run")
        if paths := sorted([*self.uncommitted, *self._more_uncommitted]):
            findings = blockers["uncommitted-changes"] = _per_path("uncommitted-changes", paths, "is not committed")
            if operation := operation_in_progress(self.snapshot.repo.git_dir):
                findings.append(
                    Finding("unfinished-operation", f"A {operation} is under way: finish or abort it first")
                )
            inside = tuple(f"{path}/" for path in self.snapshot.submodules)
            listed = [path for path in paths[:_MAX_PATHS] if not path.startswith(inside)]
            if listed and (hidden := unseen_by_status(self.snapshot.repo, listed)):
                message = (
                    f"`git status` hides that {format_list(hidden)} differs from the commit. The cause is assume-unchanged, "
                    "skip-worktree, a sparse checkout, core.fileMode, converted line endings or a restored time"
                )
                fix = "foremerge verify --clean"
                findings.append(Finding("hidden-from-status", message, path=hidden[0], fix=fix))
        return blockers


def _content_id(reading: FileState | None) -> str:
    return reading.entry.oid if reading else ""


def _per_path(kind: str, paths: list[str], predicate: str) -> list[Finding]:
    findings = [Finding(kind, f"{path} {predicate}", True, path=path) for path in paths[:_MAX_PATHS]]
    if len(paths) > _MAX_PATHS:
        findings.append(Finding(kind, f"So it is with {len(paths) - _MAX_PATHS} more paths", True))
    return findings
