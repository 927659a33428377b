"""Recognizes a worktree that has only a rebased copy of work that has landed."""

from gate.git.commits import rebase_identities
from gate.ledger.changesets import Changeset, changesets_of_intent
from gate.ledger.intents import intents_on_branches
from gate.ledger.statuses import LANDED
from gate.tasks.worktrees import TaskWorktree
from gate.workspace import Workspace


def is_rebased_copy(workspace: Workspace, commit: str, original: str) -> bool:
    def compare() -> bool:
        ours, theirs = (rebase_identities(workspace.repo, "--no-walk", each) for each in (commit, original))
        return [*ours.values()] == [*theirs.values()]

    return workspace.cache.remember(("rebased copy", commit, original), compare)


def landed_original(inside: Workspace, tree: TaskWorktree, commit: str) -> Changeset | None:
    """Return the task's last landed changeset, if its clean worktree has only a rebased copy of it."""
    # `status` imports this module, and needs neither of these.
    from gate.tasks.merge_status import find_parent, has_landed
    from gate.verify.worktree_state import WorktreeState

    if (task := tree.task) is None:
        return None
    intents = intents_on_branches(inside.ledger, [task.branch])
    landed = [each for intent in intents for each in changesets_of_intent(inside.ledger, intent.id, LANDED)]
    if not landed or has_landed(inside, tree.origin, commit, find_parent(inside, task.parent)) != "yes":
        return None
    original = landed[-1]
    is_copy = commit != original.git_ref and is_rebased_copy(inside, commit, original.git_ref)
    return original if is_copy and not WorktreeState(inside).uncommitted else None
