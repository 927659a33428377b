"""`cleanup`: tries to remove each task's worktree, and reports which were kept and why."""

import contextlib
import shlex
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from checks.errors import GateError
from gate.ledger.tasks import open_tasks
from gate.tasks.removal import removal_path, remove_task
from gate.tasks.removal_blockers import Blocker
from gate.tasks.saving import saved_folder
from gate.tasks.worktrees import TaskWorktree, all_worktrees, close_task, primary_workspace, task_lock, worktree_of
from gate.workspace import Workspace


@dataclass
class CleanupResult:
    worktree: str
    branch: str | None
    task: str | None
    action: Literal["removed", "forgotten", "kept"]
    """`forgotten`: the folder was already gone, so only Git's entry was removed."""
    reasons: list[Blocker]
    branch_remains: bool
    saved: str | None = None
    """The folder that has copies of changed client settings, and of files that were saved in a dependency."""


@dataclass
class Cleanup:
    results: list[CleanupResult]
    dry_run: bool


def cleanup(workspace: Workspace, *, dry_run: bool = False, only: Container[str] | None = None) -> Cleanup:
    """Clean up every linked worktree, or `only` the paths that the user confirmed."""
    primary = primary_workspace(workspace)
    trees = all_worktrees(primary)
    chosen = [tree for tree in trees if not tree.is_primary and (only is None or str(tree.root) in only)]
    with primary.repo.listing_worktrees_once() if dry_run else contextlib.nullcontext():
        results = [clean_up_worktree(primary, tree, dry_run=dry_run) for tree in chosen]
    if not dry_run:
        _close_unlisted(primary, {tree.task.id for tree in trees if tree.task})
    return Cleanup(results, dry_run)


def _close_unlisted(primary: Workspace, listed: set[str]) -> None:
    """Close the tasks whose worktree was removed with plain Git. One that is still being created is locked."""
    for task in open_tasks(primary.ledger):
        if task.id not in listed:
            with contextlib.suppress(GateError), task_lock(primary, task.name):
                if task in open_tasks(primary.ledger) and not worktree_of(primary, task):
                    close_task(primary.ledger, task, branch_remains=primary.repo.branch_tip(task.branch) is not None)


def clean_up_worktree(
    primary: Workspace, tree: TaskWorktree, *, finished: bool = False, dry_run: bool = False
) -> CleanupResult:
    """Remove one worktree. Any error becomes a reason to keep it."""
    task = tree.task
    was_gone = tree.is_gone and not (task and removal_path(task).exists())
    primary.progress.checkpoint()
    branch_remains = True
    try:
        if task:
            with task_lock(primary, task.name):
                reasons, branch_remains = remove_task(
                    primary, task, finished=finished, preview=tree if dry_run else None
                )
        else:
            hint = f"; if its folder is gone for good: git worktree remove {shlex.quote(str(tree.root))}"
            reasons = [Blocker("not-ours", f"`foremerge task` did not make it{hint if was_gone else ''}")]
    except GateError as error:
        is_busy = "busy" in error.details
        message = "an agent or another command is running in it" if is_busy else f"{error.message}. {error.hint or ''}"
        reasons = [Blocker("in-use" if is_busy else "unreadable", message.strip())]
    except OSError as error:
        reasons = [Blocker("unreadable", f"{error.filename}: {error.strerror}")]
    action: Literal["removed", "forgotten"] = "forgotten" if was_gone else "removed"
    described = str(tree.root), tree.worktree.branch, task.name if task else None
    result = CleanupResult(*described, "kept" if reasons else action, reasons, branch_remains)
    if task and not reasons and (folder := saved_folder(primary, task)).exists():
        result.saved = str(folder)
    return result
