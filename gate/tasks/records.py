"""The record of tasks, and the locks that they are made, used and removed under."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from checks.cache import digest
from checks.errors import GateError
from checks.locks import is_held, locked
from gate.git.repository import GATE_FOLDER
from gate.ledger.events import record
from gate.ledger.intents import intents_on_branches, update_intent
from gate.ledger.landings import intents_landed_in
from gate.ledger.statuses import LIVE, UNACCEPTED
from gate.ledger.store import Ledger
from gate.ledger.tasks import Task, update_task
from gate.workspace import Workspace

_TRIES_FOR_A_LOCK = 10


def rebind(ledger: Ledger, task: Task, parent: str, start: str) -> None:
    """Give it another parent. Its live intents go along, and so does the work that has landed there."""
    landed_there = intents_landed_in(ledger, task.branch, parent)
    with ledger.transaction():
        for intent in intents_on_branches(ledger, [task.branch]):
            if intent.status in LIVE or intent.id in landed_there:
                update_intent(ledger, intent.id, target=parent)
                record(ledger, "intent.revised", intent.id, target=parent)
        update_task(ledger, task, parent=parent, start=start)


def close_task(ledger: Ledger, task: Task, *, branch_remains: bool = False) -> None:
    """Plans that were never accepted go with the branch, so that they hold up nobody."""
    from gate.work.ownership import discard_intent

    with ledger.transaction():
        for intent in [] if branch_remains else intents_on_branches(ledger, [task.branch], UNACCEPTED):
            discard_intent(ledger, intent.id, f"The task {task.name} was cleaned up")
        update_task(ledger, task, state="removed")


def marker(git_dir: Path) -> Path:
    """It holds the task's id. A path would prove nothing: anybody can make a worktree where ours once stood."""
    return git_dir / GATE_FOLDER / "task"


@contextmanager
def holding(workspace: Workspace, name: str) -> Iterator[None]:
    """Held while a task is made, has an agent running, is synced, merged or removed."""
    tries = iter(range(_TRIES_FOR_A_LOCK))

    def give_up() -> None:
        if next(tries, None) is None:  # not at once: `list` takes it for an instant, to look
            message = f"The task {name} is in use: an agent is running in it, or another command is at work there"
            raise GateError("REFUSED", message, "Try again once that has ended.", busy=True)

    with locked(_lock(workspace, name), give_up):
        yield


def unless_agent_runs(workspace: Workspace, task: Task | None) -> AbstractContextManager[None]:
    """As `holding`, but the task's own agent may go ahead."""
    is_own_agent = task is not None and os.environ.get("FOREMERGE_TASK") == task.id
    return holding(workspace, task.name) if task and not is_own_agent else nullcontext()


def is_busy(workspace: Workspace, task: Task) -> bool:
    return is_held(_lock(workspace, task.name))


def _lock(workspace: Workspace, name: str) -> Path:
    return workspace.locks / "tasks" / digest(name)
