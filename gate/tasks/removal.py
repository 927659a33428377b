"""Removes a task's worktree, if nothing would be lost. It never forces and never prunes.

A look takes time, and somebody may write meanwhile. So the folder is counted first, and after the look it is renamed,
which shuts out whoever comes by its path. Only if it is then as counted, and no process holds on to it, is it deleted.
"""

import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.git import config, worktrees
from gate.git.checkouts import remove_worktree_entry
from gate.git.excludes import stop_excluding
from gate.git.refs import delete_branch
from gate.ledger.tasks import Task, update_task
from gate.tasks import removal_blockers
from gate.tasks.contents import TreeStats, stat_tree
from gate.tasks.merge_status import find_parent, has_landed
from gate.tasks.records import close_task
from gate.tasks.removal_blockers import Reason
from gate.tasks.worktrees import TaskWorktree, worktree_of
from gate.workspace import Workspace

_NEW_FOR = timedelta(days=1)


class Removal(NamedTuple):
    reasons: list[Reason]
    """Why it was kept. With none, it was removed."""
    branch_remains: bool = True


def remove_task(
    home: Workspace, task: Task, *, finished: bool = False, unused: bool = False, dry_run: bool = False
) -> Removal:
    """The caller holds the task's lock. A task with no work is taken only if it is `finished`, `unused` or old."""
    aside = aside_of(task)
    if task.state == "open" and aside.exists() and not dry_run:  # an earlier removal was killed while it looked
        _put_back(aside, Path(task.worktree))
    if (place := worktree_of(home, task)) is None:
        return Removal([Reason("changed-meanwhile", "Git no longer lists it")])
    is_half_deleted = task.state == "removing"
    is_there = not (place.is_gone or is_half_deleted)
    tip = home.repo.branch_tip(task.branch)
    history = _history(place)
    counted = stat_tree(place.root) if is_there else {}

    reasons = list(removal_blockers.in_git_folder(place, task))
    commits = [commit for commit in (place.worktree.commit if is_there else None, tip) if commit]
    unmerged = list(removal_blockers.in_commits(home, place, task, commits))
    if is_there:
        reasons += [*unmerged, *removal_blockers.in_folder(place.enter(home), task, counted, unused=unused)]
        if not (reasons or finished or unused) and _is_new(home, place, task):
            reasons.append(Reason("new", f"it is new, with no work yet; `foremerge merge {task.name}` removes it"))
        reasons += removal_blockers.in_processes(
            place.root, but_ours=finished, patient=(finished or unused) and not reasons
        )
    elif aside.exists() and not is_half_deleted:
        reasons.append(Reason("changed-meanwhile", f"a removal was stopped; `foremerge cleanup` puts {aside} back"))
    if reasons or dry_run:
        return Removal(reasons, bool(reasons or unmerged))

    if is_there:
        if task.worktree != str(place.root):
            update_task(home.ledger, task, worktree=str(place.root))
        if reasons := _set_aside(place, aside_of(task), counted, history):
            return Removal(reasons)
        update_task(home.ledger, task, state="removing")
    return Removal([], _delete(home, place, task, None if unmerged else tip))


def aside_of(task: Task) -> Path:
    """Where the folder lies while it is being removed: beside its place, so that a rename gets it there."""
    return Path(task.worktree).with_name(f".foremerge-removing-{task.id}")


def _delete_folder(folder: Path) -> None:
    if folder.exists():
        for inner, _, _ in os.walk(folder):
            if not os.access(inner, os.W_OK):  # Go's module cache is read-only
                os.chmod(inner, 0o700)
        shutil.rmtree(folder)


def _is_new(home: Workspace, place: TaskWorktree, task: Task) -> bool:
    if datetime.now(UTC) - datetime.fromisoformat(task.created_at) > _NEW_FOR:
        return False
    is_empty = has_landed(home, place.origin, place.worktree.commit or "", find_parent(home, task.parent)) == "empty"
    return is_empty and not worktrees.commits_made(place.git_dir, "HEAD")


def _history(place: TaskWorktree) -> object:
    """Differs after a commit, a switch, a `git add` or a lock."""
    files = [place.git_dir / name for name in ("HEAD", "logs/HEAD", "locked")]
    return [file.read_bytes() for file in files if file.exists()], worktrees.staged_paths(place.git_dir)


def _set_aside(place: TaskWorktree, aside: Path, counted: TreeStats, history: object) -> list[Reason]:
    """With any reason to keep it after all, the folder is back in its place."""
    place.root.rename(aside)
    is_unchanged = False
    try:
        # Processes first: one that has gone by the time of the census has done all its writing.
        reasons, now = removal_blockers.in_processes(aside, but_ours=True), stat_tree(aside)
        changed = sorted(path for path in {*now, *counted} if now.get(path) != counted.get(path))
        reasons += removal_blockers.about_paths("changed-meanwhile", "changed a moment ago", changed)
        if _history(place) != history:
            reasons.append(Reason("changed-meanwhile", "Git was used there a moment ago"))
        is_unchanged = not reasons
        return reasons
    finally:
        if not is_unchanged:
            _put_back(aside, place.root)


def _put_back(aside: Path, root: Path) -> None:
    try:
        aside.rename(root)
    except OSError as error:
        message = f"The worktree's files are in {aside}, and cannot go back to {root}: {error.strerror}"
        raise GateError("IO_ERROR", message, "Move away what is there now, and run `foremerge cleanup`.") from None


def _delete(home: Workspace, place: TaskWorktree, task: Task, landed_tip: str | None) -> bool:
    """The folder, Git's entry, and the branch if it is still at `landed_tip`. Returns whether the branch remains."""
    repo, ref = home.repo, f"refs/heads/{task.branch}"
    worktrees.preserve_reflogs(place.git_dir, task.branch)
    _delete_folder(aside_of(task))
    with home.lock_common_dir():
        if not place.is_gone:
            raise GateError("IO_ERROR", f"Something new has been put at {place.root}", "Move it away.")
        remove_worktree_entry(repo, place.root)
        stop_excluding(repo, place.git_dir)
        if landed_tip and all(worktree.branch != task.branch for worktree in repo.worktrees()):
            delete_branch(repo, task.branch, landed_tip)
        if not (remains := repo.resolve(ref) is not None):
            config.remove_section(repo, f"branch.{task.branch}")
    close_task(home.ledger, task, branch_remains=remains)
    return remains
