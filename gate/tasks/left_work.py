"""Counts the uncommitted files that a task's agent left, without reading a clean worktree twice."""

from checks.errors import GateError
from gate.git.repository import Repository
from gate.tasks.worktrees import TaskWorktree
from gate.workspace import Workspace

_KEY = "clean-after-agent"


def forget_left_work(repo: Repository) -> None:
    """Call this before an agent starts."""
    repo.state.put(_KEY, None)


def count_left_work(workspace: Workspace, tree: TaskWorktree) -> int:
    """Return the number of uncommitted files, or 0 if there were none at this commit since the agent exited."""
    state = tree.repository(workspace).state
    if state.get(_KEY) == tree.worktree.commit:
        return 0
    from gate.verify.worktree_state import WorktreeState

    try:
        number = len(WorktreeState(tree.enter(workspace)).uncommitted)
    except (GateError, OSError):  # `list` reports the problem
        return 0
    if not number:
        state.put(_KEY, tree.worktree.commit)
    return number
