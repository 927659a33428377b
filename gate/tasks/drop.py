"""`drop`: gives up a task. Its worktree and branch are removed, and all of its work is saved first."""

from dataclasses import dataclass

from checks.errors import GateError
from gate.landing.live_agents import require_no_other_agent
from gate.ledger.intents import intents_on_branches
from gate.ledger.statuses import LIVE
from gate.tasks.names import find_worktree
from gate.tasks.removal import remove_task
from gate.tasks.saving import save_everything, saved_folder
from gate.tasks.worktrees import TaskWorktree, primary_workspace, task_lock, tasks_hint
from gate.work.ownership import discard_intent
from gate.workspace import Workspace


@dataclass
class Dropped:
    task: str
    worktree: str
    branch: str
    ref: str | None = None
    """Has the task's commits, with its uncommitted files on top. None if an interrupted removal was only finished."""
    saved: str | None = None
    """The folder that has copies of its ignored files, if there were any to lose."""
    branch_remains: bool = False


def drop(workspace: Workspace, name: str) -> Dropped:
    tree = find_worktree(workspace, name)
    if (task := tree.task) is None:
        raise GateError("NOT_FOUND", f"{tree.root} is not a task's worktree", tasks_hint(workspace))
    primary, dropped = primary_workspace(workspace), Dropped(task.name, str(tree.root), task.branch)

    def save(inspected: TaskWorktree) -> None:
        dropped.ref = save_everything(primary, inspected, task)

    require_no_other_agent(primary, task)
    with task_lock(primary, task.name):
        if intents_on_branches(primary.ledger, [task.branch], ("INTEGRATING",)):
            raise GateError("REFUSED", "Not dropped: it is being landed", "Wait, or run `foremerge reconcile`.")
        reasons, dropped.branch_remains = remove_task(primary, task, finished=True, save=save)
        if reasons:
            message = f"Not dropped: {'; '.join(reason.message for reason in reasons)}"
            raise GateError("REFUSED", message, f"The worktree stays: {tree.root}", reasons=reasons)
        for intent in intents_on_branches(primary.ledger, [task.branch], LIVE):
            discard_intent(primary.ledger, intent.id, f"The task {task.name} was dropped")
    if (folder := saved_folder(primary, task)).exists():
        dropped.saved = str(folder)
    return dropped
