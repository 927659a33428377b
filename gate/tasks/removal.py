"""Removes one task's worktree and branch, unless something would be lost. It never forces and never prunes.

Somebody may write while a worktree is inspected. So its files are stat'ed first, and after the inspection the folder is
renamed, which shuts out access by path. It is deleted only if the stats still match and no process is using it.
"""

from collections.abc import Callable
from pathlib import Path

from checks.errors import GateError
from checks.files.removal import delete_path
from gate.doctor.resources import tear_down_at
from gate.git import config, git_folder
from gate.git.checkouts import remove_worktree_entry
from gate.git.excludes import stop_excluding
from gate.git.refs import delete_branch
from gate.ledger.tasks import Task, update_task
from gate.registry import active_registry
from gate.tasks import removal_blockers as blockers
from gate.tasks.contents import TreeStats, stat_tree
from gate.tasks.removal_blockers import Blocker
from gate.tasks.saving import save_aside
from gate.tasks.worktrees import TaskWorktree, close_task, worktree_of
from gate.workspace import Workspace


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
        save_aside(tree.enter(primary), task, unused=unused)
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
