"""The `tasks` table: one row for each worktree that `foremerge task` created."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gate.ledger.events import record
from gate.ledger.store import Ledger, new_id, timestamp

State = Literal["open", "removing", "removed"]


@dataclass
class Task:
    """A worktree and branch that `foremerge task` made for an agent."""

    name: str
    worktree: str
    """The path at which the worktree was created or last found."""
    branch: str
    parent: str
    start: str
    """The parent's commit that the task was created from or last synced on. Its own commits descend from it."""
    prompt: str | None = None
    client: str | None = None
    argv: list[str] = field(default_factory=list)
    """The command line of the agent that ran last. `client` names that agent."""
    copies: dict[str, str] = field(default_factory=dict)
    """The files that were copied into the worktree, each with the id of its content."""
    id: str = field(default_factory=lambda: new_id("wrk"))
    state: State = "open"
    created_at: str = field(default_factory=timestamp)


def open_task(ledger: Ledger, task: Task) -> None:
    with ledger.transaction():
        ledger.insert("tasks", **vars(task))
        record(ledger, "task.opened", task.id, worktree=task.worktree, branch=task.branch, parent=task.parent)


def update_task(ledger: Ledger, task: Task, **columns: object) -> None:
    with ledger.transaction():
        ledger.update("tasks", task.id, **columns)
        record(ledger, f"task.{columns.get('state', 'updated')}", task.id, changed=sorted(columns))
    vars(task).update(columns)


def open_tasks(ledger: Ledger) -> list[Task]:
    return ledger.records(Task, "SELECT * FROM tasks WHERE state IN ('open', 'removing') ORDER BY seq")


def names_targeting(ledger: Ledger, branch: str) -> list[str]:
    """Return the names of the open tasks whose parent is `branch`."""
    return ledger.column(
        "SELECT name FROM tasks WHERE state IN ('open', 'removing') AND parent = ? ORDER BY seq", branch
    )


def task_at(ledger: Ledger, worktree: Path, branch: str | None) -> Task | None:
    """Return the open task that has this branch, or else this worktree."""
    query = "SELECT * FROM tasks WHERE state = 'open' AND (branch = ?1 OR worktree = ?2) ORDER BY branch = ?1 DESC"
    return ledger.first(Task, f"{query}, seq DESC LIMIT 1", branch, worktree)
