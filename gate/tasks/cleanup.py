"""`cleanup`: removes the task worktrees whose content has landed. It never forces and never prunes.

Somebody may write while a worktree is inspected. So its files are stat'ed first, and after the inspection the folder is
renamed, which shuts out access by path. It is deleted only if the stats still match and no process is using it.
"""

import contextlib
import shlex
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from checks.errors import GateError
from checks.files.removal import delete_path
from gate.doctor.resources import tear_down_at
from gate.git import config, git_folder
from gate.git.checkouts import remove_worktree_entry
from gate.git.excludes import stop_excluding
from gate.git.refs import delete_branch
from gate.ledger.tasks import Task, open_tasks, update_task
from gate.registry import active_registry
from gate.tasks import removal_blockers as blockers
from gate.tasks.contents import TreeStats, stat_tree
from gate.tasks.removal_blockers import Blocker
from gate.tasks.saving import save_local_settings, saved_folder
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
    """The folder that has the client settings which had changed in the worktree."""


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
    listed = {tree.task.id for tree in trees if tree.task}
    for task in [] if dry_run else open_tasks(primary.ledger):
        if task.id not in listed:  # removed with plain Git, or still being created and therefore locked
            with contextlib.suppress(GateError), task_lock(primary, task.name):
                if task in open_tasks(primary.ledger) and not worktree_of(primary, task):
                    close_task(primary.ledger, task, branch_remains=primary.repo.branch_tip(task.branch) is not None)
    return Cleanup(results, dry_run)


def clean_up_worktree(
    primary: Workspace, tree: TaskWorktree, *, finished: bool = False, dry_run: bool = False
) -> CleanupResult:
    """Remove one worktree. Any error becomes a reason to keep it."""
    task, was_gone = tree.task, tree.is_gone and not (tree.task and removal_path(tree.task).exists())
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


def remove_task(
    primary: Workspace,
    task: Task,
    *,
    finished: bool = False,
    unused: bool = False,
    preview: TaskWorktree | None = None,
    save: Callable[[TaskWorktree], None] | None = None,
) -> tuple[list[Blocker], bool]:
    """Remove a locked task. Return the blockers, if any, and whether the branch remains.

    A task with no work is removed only if it is `finished`, `unused` or old. `preview` is its worktree as
    already listed, and makes this a dry run. `save` must save all of the task's work, which then does not keep it.
    """
    registry = active_registry(primary).registry
    if registry.worktree.teardown and task.state == "open" and not preview:
        # A worktree that stays must keep its database, so the teardown waits for an inspection. The removal then
        # inspects it again, because the teardown takes time and may write files.
        reasons, _ = _remove(primary, task, finished=finished, unused=unused, save=save, inspect_only=True)
        if reasons:
            return reasons, True
        tree = worktree_of(primary, task)
        if tree and (error := tear_down_at(primary, tree.root, tree.git_dir, registry)):
            summary, *output = error.splitlines()
            return [Blocker("teardown-failed", ": ".join([f"the teardown {summary}", *output[-1:]]))], True
    return _remove(primary, task, finished=finished, unused=unused, save=save, preview=preview)


def _remove(
    primary: Workspace,
    task: Task,
    *,
    finished: bool,
    unused: bool,
    save: Callable[[TaskWorktree], None] | None,
    preview: TaskWorktree | None = None,
    inspect_only: bool = False,
) -> tuple[list[Blocker], bool]:
    dry_run = preview is not None
    aside = removal_path(task)
    if task.state == "open" and aside.exists() and not dry_run:  # an earlier removal was killed during its final check
        _put_back(aside, Path(task.worktree))
    if (tree := preview or worktree_of(primary, task)) is None:
        return [Blocker("changed-meanwhile", "Git no longer lists it")], True
    is_half_deleted = task.state == "removing"
    is_there = not (tree.is_gone or is_half_deleted)
    tip = primary.repo.branch_tip(task.branch)
    history = None if dry_run else _git_state(tree)
    stats = stat_tree(tree.root) if is_there else {}

    reasons = list(blockers.in_git_folder(tree, task))
    commits = [commit for commit in (tree.worktree.commit if is_there else None, tip) if commit]
    unmerged = list(blockers.in_commits(primary, tree, task, commits))
    if is_there:
        reasons += [*unmerged, *blockers.in_folder(tree.enter(primary), task, stats, unused=unused)]
    if save:
        reasons = [each for each in reasons if each.kind not in blockers.ABOUT_UNSAVED_WORK]
    if is_there:
        if not (reasons or finished or unused):
            reasons += blockers.if_new(primary, tree, task)
        reasons += blockers.in_processes(tree.root, except_self=finished, wait=(finished or unused) and not reasons)
    elif aside.exists() and not is_half_deleted:
        reasons.append(Blocker("changed-meanwhile", f"a removal was stopped; `foremerge cleanup` puts {aside} back"))
    if reasons or dry_run or inspect_only:
        return reasons, bool(reasons or unmerged)

    if save and not is_half_deleted:
        save(tree)
        unmerged = []
    elif is_there:
        save_local_settings(tree.enter(primary), task)
    if is_there:
        if task.worktree != str(tree.root):
            update_task(primary.ledger, task, worktree=str(tree.root))
        if reasons := _set_aside(tree, removal_path(task), stats, history):
            return reasons, True
        update_task(primary.ledger, task, state="removing")
    return [], _delete(primary, tree, task, None if unmerged else tip)


def removal_path(task: Task) -> Path:
    """Return the folder's path during removal. It is a sibling, so that a rename can move it there."""
    return Path(task.worktree).with_name(f".foremerge-removing-{task.id}")


def _git_state(tree: TaskWorktree) -> object:
    """Return a value that changes after a commit, a switch, a `git add` or a lock."""
    git_dir = tree.git_dir
    head = git_folder.head_position(git_dir), git_folder.head_history(git_dir)
    return head, (git_dir / "locked").exists(), git_folder.staged_paths(git_dir)


def _set_aside(tree: TaskWorktree, aside: Path, stats: TreeStats, history: object) -> list[Blocker]:
    """Rename the folder and check it again. If that finds a blocker, rename it back."""
    tree.root.rename(aside)
    is_unchanged = False
    try:
        # Processes first: one that exits before the files are stat'ed has finished writing.
        reasons, now = blockers.in_processes(aside, except_self=True), stat_tree(aside)
        changed = sorted(path for path in {*now, *stats} if now.get(path) != stats.get(path))
        reasons += blockers.about_paths("changed-meanwhile", "changed a moment ago", changed)
        if _git_state(tree) != history:
            reasons.append(Blocker("changed-meanwhile", "Git was used there a moment ago"))
        is_unchanged = not reasons
        return reasons
    finally:
        if not is_unchanged:
            _put_back(aside, tree.root)


def _put_back(aside: Path, root: Path) -> None:
    try:
        aside.rename(root)
    except OSError as error:
        message = f"The worktree's files are in {aside}, and cannot go back to {root}: {error.strerror}"
        raise GateError("IO_ERROR", message, "Move away what is there now, and run `foremerge cleanup`.") from None


def _delete(primary: Workspace, tree: TaskWorktree, task: Task, landed_tip: str | None) -> bool:
    """Delete the folder, Git's entry, and the branch if it is at `landed_tip`. Return whether the branch remains."""
    repo, ref = primary.repo, f"refs/heads/{task.branch}"
    git_folder.preserve_reflogs(tree.git_dir, task.branch)
    delete_path(removal_path(task))
    with primary.lock_common_dir():
        if not tree.is_gone:
            raise GateError("IO_ERROR", f"Something new has been put at {tree.root}", "Move it away.")
        remove_worktree_entry(repo, tree.root)
        stop_excluding(repo, tree.git_dir, task.id)
        if landed_tip and all(worktree.branch != task.branch for worktree in repo.worktrees()):
            delete_branch(repo, task.branch, landed_tip)
        if not (remains := repo.resolve(ref) is not None):
            config.remove_section(repo, f"branch.{task.branch}")
    close_task(primary.ledger, task, branch_remains=remains)
    return remains
