"""Finds each worktree's task, and locks and closes tasks."""

import itertools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from checks.cache import digest
from checks.errors import GateError
from checks.files.memo import read_start
from checks.locks import is_held, locked
from checks.text import format_list
from gate.git.git_folder import git_dirs
from gate.git.repository import GATE_FOLDER, Repository, Worktree
from gate.landing.live_agents import TASK_VARIABLE, other_agent
from gate.ledger.changesets import changesets_of_intent
from gate.ledger.intents import Intent, intents_on_branches
from gate.ledger.statuses import LANDED, UNACCEPTED
from gate.ledger.store import Ledger
from gate.ledger.tasks import Task, open_tasks, update_task
from gate.work.base import Origin
from gate.workspace import Workspace

BRANCH_PREFIX = "agent/"
_TRIES_FOR_A_LOCK = 10


class TaskWorktree(NamedTuple):
    worktree: Worktree
    git_dir: Path
    task: Task | None
    is_primary: bool

    @property
    def root(self) -> Path:
        return self.worktree.path

    @property
    def name(self) -> str:
        return self.task.name if self.task else str(self.root)

    @property
    def origin(self) -> Origin | None:
        return Origin(self.task.parent, self.task.start, self.git_dir) if self.task else None

    @property
    def is_gone(self) -> bool:
        return not os.path.lexists(self.root)

    def repository(self, workspace: Workspace) -> Repository:
        """Return the worktree's repository without running Git. Unlike `enter`, it does not check the folder."""
        return workspace.repo._replace(root=self.root, git_dir=self.git_dir, bare=False)

    def enter(self, workspace: Workspace) -> Workspace:
        """Return a new workspace in this worktree, with nothing cached."""
        if self.is_gone:
            raise GateError("NOT_FOUND", f"The folder {self.root} is gone", "Run `foremerge cleanup`.")
        entered = workspace.at(self.root) if (self.root / ".git").exists() else None
        if entered is None or entered.repo.git_dir != self.git_dir:
            raise GateError("GIT_ERROR", f"{self.root} has lost its .git file", "Run `git worktree repair`.")
        return entered


def all_worktrees(workspace: Workspace, listed: list[Worktree] | None = None) -> list[TaskWorktree]:
    """Return the users' worktrees, the primary checkout first. Pass `listed` if Git has listed them already."""
    repo = workspace.repo
    tasks = {task.id.encode(): task for task in open_tasks(workspace.ledger)}
    listed, linked = listed or repo.user_worktrees(), git_dirs(repo)
    found = []
    for worktree in listed:
        if git_dir := linked.get(worktree.path):
            found.append(TaskWorktree(worktree, git_dir, tasks.get(read_start(marker(git_dir))), False))
        elif worktree.is_primary:
            found.append(TaskWorktree(worktree, repo.common_dir, None, True))
    return found


def worktree_of(workspace: Workspace, task: Task) -> TaskWorktree | None:
    return next((tree for tree in all_worktrees(workspace) if tree.task and tree.task.id == task.id), None)


def tasks_hint(workspace: Workspace) -> str:
    names = [task.name for task in open_tasks(workspace.ledger)]
    return f"Name a task: {format_list(names, 12)}" if names else "There are no tasks. `foremerge task NAME` makes one."


def primary_workspace(workspace: Workspace) -> Workspace:
    """Return a workspace that is never removed: the primary checkout's, or the bare repository's."""
    repo = workspace.repo
    return workspace if repo.git_dir == repo.common_dir else workspace.at(repo.worktrees()[0].path)


def last_landed_intent(ledger: Ledger, tree: TaskWorktree) -> Intent | None:
    """Return the newest landed intent of the worktree's branch. An earlier task of the same name does not count."""
    branch, since = tree.worktree.branch, tree.task.created_at if tree.task else ""
    landed = intents_on_branches(ledger, [branch], LANDED) if branch else []
    own = (each for each in reversed(landed) if each.worktree == str(tree.root) and each.created_at >= since)
    return next(own, None)


def close_task(ledger: Ledger, task: Task, *, branch_remains: bool = False) -> None:
    """Mark a task removed. If its branch is gone, discard its unaccepted intents, so that they block nobody."""
    from gate.work.changesets import supersede
    from gate.work.ownership import discard_intent

    with ledger.transaction():
        if not branch_remains:
            for intent in intents_on_branches(ledger, [task.branch], UNACCEPTED):
                if changesets_of_intent(ledger, intent.id, LANDED):  # it keeps the status of what landed
                    supersede(ledger, intent.id, ("PROVISIONAL", "VALIDATED"))
                else:
                    discard_intent(ledger, intent.id, f"The task {task.name} was cleaned up")
        update_task(ledger, task, state="removed")


def marker(git_dir: Path) -> Path:
    """Return the file that has the task's id. A worktree's path proves nothing, because anybody can reuse it."""
    return git_dir / GATE_FOLDER / "task"


@contextmanager
def task_lock(workspace: Workspace, name: str) -> Iterator[None]:
    """Hold the lock under which a task is created, synced, merged or removed, or its agent runs."""
    tries = itertools.count()

    def give_up() -> None:
        if next(tries) >= _TRIES_FOR_A_LOCK:  # retry first, because `list` takes the lock briefly to test it
            message = f"The task {name} is in use: an agent is running in it, or another command is using it"
            raise GateError("REFUSED", message, "Try again once that has ended.", busy=True)

    with locked(workspace.locks / "tasks" / digest(name), give_up):
        yield


def lock_unless_own_agent(workspace: Workspace, task: Task | None) -> AbstractContextManager[None]:
    """Hold the task's lock, unless there is no task or the caller is the task's own agent."""
    is_own_agent = task is not None and os.environ.get(TASK_VARIABLE) == task.id
    return task_lock(workspace, task.name) if task and not is_own_agent else nullcontext()


def is_busy(workspace: Workspace, task: Task) -> bool:
    """Whether a command is using the task, or its agent is alive, which it can be after `task` was killed."""
    return is_held(workspace.locks / "tasks" / digest(task.name)) or other_agent(workspace, task) is not None
