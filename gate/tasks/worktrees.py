"""The repository's worktrees, each with the task that it was made for, if any."""

import os
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from checks.files.memo import read_start
from checks.text import format_list
from gate.git.repository import Worktree
from gate.git.worktrees import git_dirs
from gate.ledger.tasks import Task, open_tasks
from gate.tasks.records import marker
from gate.work.base import Origin
from gate.workspace import Workspace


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
        """What to call it in a command."""
        return self.task.name if self.task else str(self.root)

    @property
    def origin(self) -> Origin | None:
        return Origin(self.task.parent, self.task.start, self.git_dir) if self.task else None

    @property
    def is_gone(self) -> bool:
        return not os.path.lexists(self.root)

    def enter(self, workspace: Workspace) -> Workspace:
        """A workspace there, which remembers nothing yet."""
        if self.is_gone:
            raise GateError("NOT_FOUND", f"The folder {self.root} is gone", "Run `foremerge cleanup`.")
        site = workspace.at(self.root) if (self.root / ".git").exists() else None
        if site is None or site.repo.git_dir != self.git_dir:
            raise GateError("GIT_ERROR", f"{self.root} has lost its .git file", "Run `git worktree repair`.")
        return site


def all_worktrees(workspace: Workspace) -> list[TaskWorktree]:
    """Return the users' worktrees, the primary checkout first."""
    repo = workspace.repo
    tasks = {task.id.encode(): task for task in open_tasks(workspace.ledger)}
    listed, linked = repo.user_worktrees(), git_dirs(repo)
    found = []
    for worktree in listed:
        if git_dir := linked.get(worktree.path):
            found.append(TaskWorktree(worktree, git_dir, tasks.get(read_start(marker(git_dir))), False))
        elif worktree.is_primary:
            found.append(TaskWorktree(worktree, repo.common_dir, None, True))
    return found


def worktree_of(workspace: Workspace, task: Task) -> TaskWorktree | None:
    return next((place for place in all_worktrees(workspace) if place.task and place.task.id == task.id), None)


def tasks_hint(workspace: Workspace) -> str:
    names = [task.name for task in open_tasks(workspace.ledger)]
    return f"Name a task: {format_list(names, 12)}" if names else "There are no tasks. `foremerge task NAME` makes one."


def primary_workspace(workspace: Workspace) -> Workspace:
    """A workspace that no removal can take away: the primary checkout's, or the bare repository's."""
    repo = workspace.repo
    return workspace if repo.git_dir == repo.common_dir else workspace.at(repo.worktrees()[0].path)
