"""Knows whether a task's agent is alive, even after `task` was killed, and which work must wait for it."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from checks.cache import replace_file
from checks.errors import GateError
from gate.git.git_folder import commits_written, git_dirs
from gate.git.history import commits_between
from gate.ledger.changesets import Changeset, changesets_of_commits
from gate.ledger.statuses import LANDED
from gate.ledger.tasks import Task, open_tasks
from gate.work.base import commits_of
from gate.workspace import Workspace

if TYPE_CHECKING:
    import psutil

TASK_VARIABLE = "FOREMERGE_TASK"
_CLOCK_SLACK_SECONDS = 2


@contextlib.contextmanager
def agent_recorded(workspace: Workspace, task: Task) -> Iterator[Callable[[int], None]]:
    """Record the task's agent while it runs. Call the yielded function with its pid.

    A lock would not do: ours ends when `task` is killed, and an inherited one lasts as long as any of its children.
    """
    file = _record_of(workspace, task)
    file.parent.mkdir(parents=True, exist_ok=True)

    def write(pid: int | None) -> None:
        replace_file(file, json.dumps([pid, time.time()]).encode())

    write(None)
    try:
        yield write
    finally:
        if not _live_agent(workspace, task):
            file.unlink(missing_ok=True)


def is_marked(process: "psutil.Process", task: Task) -> bool:
    """Whether the process has the environment of the task's agent."""
    import psutil

    try:
        return process.environ().get(TASK_VARIABLE) == task.id
    except psutil.Error:
        return False


def other_agent(workspace: Workspace, task: Task) -> int | None:
    """Return the pid of the task's agent, if it is alive and did not make this call."""
    caller = os.environ.get(TASK_VARIABLE)
    if caller == task.id or not (agent := _live_agent(workspace, task)):
        return None
    import psutil

    # Some clients start their MCP servers with an empty environment.
    return None if not caller and agent in psutil.Process().parents() else agent.pid


def require_no_other_agent(workspace: Workspace, task: Task | None) -> None:
    if task and (pid := other_agent(workspace, task)):
        message = f"The task {task.name} is in use: its agent is running (pid {pid}), so its work may be unfinished"
        raise GateError("REFUSED", message, "Try again once that has ended.", busy=True)


def running_tasks(workspace: Workspace) -> list[Task]:
    """Return the tasks that have a live agent other than the caller."""
    return [task for task in open_tasks(workspace.ledger) if other_agent(workspace, task)]


def is_work_of(workspace: Workspace, changeset: Changeset, task: Task) -> bool:
    """Whether the changeset is the task's, or contains unlanded commits that were made in the task's worktree."""
    if changeset.status in LANDED:
        return False
    if changeset.branch == task.branch or changeset.worktree == task.worktree:
        return True
    repo, base = workspace.repo, changeset.base_ref
    if not base or not (git_dir := git_dirs(repo).get(Path(task.worktree))):
        return False
    below = changesets_of_commits(workspace.ledger, commits_of(workspace, changeset))
    landed = [each.git_ref for each in below if each.status in LANDED]
    return not set(commits_written(git_dir)).isdisjoint(commits_between(repo, base, changeset.git_ref, *landed))


def _live_agent(workspace: Workspace, task: Task) -> "psutil.Process | None":
    try:
        pid, started = json.loads(_record_of(workspace, task).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    import psutil

    if pid is None:  # `task` is starting the agent, or was killed at that moment
        return next((process for process in psutil.process_iter() if is_marked(process, task)), None)
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        # A pid can be reused. The environment still identifies the agent after the clock has been set.
        is_same = abs(process.create_time() - started) < _CLOCK_SLACK_SECONDS or is_marked(process, task)
        if is_same and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _record_of(workspace: Workspace, task: Task) -> Path:
    return workspace.locks / "agents" / task.id
