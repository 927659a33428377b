"""Fast-forwards a local branch and its checkout, without losing uncommitted work."""

import time
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.git.command import ANY_EXIT, Git
from gate.git.git_folder import operation_in_progress, operation_on_branch
from gate.git.repository import Repository

_ATTEMPTS = 5
_REFLOG = "foremerge land"


class Obstacle(NamedTuple):
    message: str
    paths: list[str]
    """The files in the way, if that is the cause."""


def fast_forward(repo: Repository, branch: str, old: str | None, new: str, lock: int | None) -> Obstacle | None:
    """Move `branch` from `old` (None if it does not exist) to its descendant `new`, or return what prevents it."""
    ref = f"refs/heads/{branch}"
    if operation := operation_on_branch(repo, branch):
        return Obstacle(f"A {operation} of {branch} is in progress. Finish or abort it.", [])
    checkouts = [worktree.path for worktree in repo.worktrees() if worktree.branch == branch]
    if len(checkouts) > 1:
        return Obstacle(f"{branch} is checked out in both {checkouts[0]} and {checkouts[1]}.", [])
    if checkouts:
        # With update-ref alone, the next `git commit -a` there would revert the landing.
        try:
            return _fast_forward_checkout(repo, checkouts[0], branch, old, new, lock)
        except GateError as error:
            return Obstacle(f"{branch} is checked out in {checkouts[0]}, which cannot be read: {error.message}", [])
    update = Git(repo.root, "update-ref", "-m", _REFLOG, ref, new, old or "", ok=ANY_EXIT, finish_under=lock)
    return Obstacle(f"{branch} could not be moved: {update.stderr()}", []) if update.wait() else None


def _fast_forward_checkout(
    repo: Repository, root: Path, branch: str, old: str | None, new: str, lock: int | None
) -> Obstacle | None:
    if not (root / ".git").exists() and root != repo.common_dir:
        return Obstacle(f"{branch} is checked out in {root}, which is gone. Restore or remove that worktree.", [])
    checkout = Repository.discover(root)
    if operation := operation_in_progress(checkout.git_dir):
        return Obstacle(f"A {operation} is in progress in {root}. Finish or abort it.", [])
    # Depending on its settings, Git would overwrite ignored files, stash, or only stage the change.
    settings = ("-c", f"branch.{branch}.mergeOptions=", "-c", "maintenance.auto=false")
    merge = ("merge", "-q", "--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash", new)
    for attempt in range(_ATTEMPTS):
        time.sleep(0.1 * attempt)
        head = checkout.head()
        if (head.branch, head.commit) != (branch, old):  # a fast-forward is no compare-and-swap
            return Obstacle(f"{root} has just moved to another commit or branch.", [])
        reply = Git(root, *settings, *merge, env={"GIT_REFLOG_ACTION": _REFLOG}, ok=ANY_EXIT, finish_under=lock)
        if not reply.wait():
            return None
        if ".lock'" not in reply.stderr() and "Unable to write index" not in reply.stderr():
            break  # only a lock is worth a retry: an editor's `git status` soon releases it
    if paths := [line[1:] for line in reply.stderr().split("\n") if line.startswith("\t")]:
        return Obstacle(f"Uncommitted or ignored files in {root} are in the way. Commit or move them.", paths)
    return Obstacle(f"{branch} could not be moved in {root}: {reply.stderr()}", [])
