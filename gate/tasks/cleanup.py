"""`cleanup`: removes the tasks' worktrees whose content has landed, and says why it kept each other one."""

import contextlib
import shlex
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from checks.errors import GateError
from gate.ledger.tasks import Task, open_tasks
from gate.tasks.records import close_task, holding
from gate.tasks.removal import Removal, aside_of, remove_task
from gate.tasks.removal_blockers import Reason
from gate.tasks.worktrees import TaskWorktree, all_worktrees, primary_workspace, worktree_of
from gate.workspace import Workspace


@dataclass
class CleanupResult:
    worktree: str
    branch: str | None
    task: str | None
    action: Literal["removed", "forgotten", "kept"]
    """`forgotten`: its folder was gone already, and now Git's entry is too."""
    reasons: list[Reason]
    branch_remains: bool


@dataclass
class Cleanup:
    results: list[CleanupResult]
    dry_run: bool
    """The actions are what would be done."""


def cleanup(workspace: Workspace, *, dry_run: bool = False, only: Container[str] | None = None) -> Cleanup:
    """`only` has the paths that a person agreed to."""
    home = primary_workspace(workspace)
    places = all_worktrees(home)
    chosen = [place for place in places if not place.is_primary and (only is None or str(place.root) in only)]
    results = [clean_up_worktree(home, place, dry_run=dry_run) for place in chosen]
    listed = {place.task.id for place in places if place.task}
    for task in [] if dry_run else open_tasks(home.ledger):
        if task.id not in listed:
            _close_if_unlisted(home, task)
    return Cleanup(results, dry_run)


def clean_up_worktree(
    home: Workspace, place: TaskWorktree, *, finished: bool = False, dry_run: bool = False
) -> CleanupResult:
    """One worktree. Whatever goes wrong is a reason to keep it."""
    task, was_gone = place.task, place.is_gone and not (place.task and aside_of(place.task).exists())
    home.progress.checkpoint()
    try:
        if task:
            with holding(home, task.name):
                removal = remove_task(home, task, finished=finished, dry_run=dry_run)
        else:
            gone = f"; if its folder is gone for good: git worktree remove {shlex.quote(str(place.root))}" * was_gone
            removal = Removal([Reason("not-ours", f"`foremerge task` did not make it{gone}")])
    except GateError as error:
        is_busy = "busy" in error.details
        message = "an agent or another command is running in it" if is_busy else f"{error.message}. {error.hint or ''}"
        removal = Removal([Reason("in-use" if is_busy else "unreadable", message.strip())])
    except OSError as error:
        removal = Removal([Reason("unreadable", f"{error.filename}: {error.strerror}")])
    action: Literal["removed", "forgotten"] = "forgotten" if was_gone else "removed"
    described = str(place.root), place.worktree.branch, task.name if task else None
    return CleanupResult(*described, "kept" if removal.reasons else action, *removal)


def _close_if_unlisted(home: Workspace, task: Task) -> None:
    """Somebody removed its worktree with Git alone. One that is only being made holds its lock."""
    with contextlib.suppress(GateError), holding(home, task.name):
        if task in open_tasks(home.ledger) and not worktree_of(home, task):
            close_task(home.ledger, task, branch_remains=home.repo.branch_tip(task.branch) is not None)
