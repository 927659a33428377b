"""Find or infer the intent of a worktree. Every `verify` uses this module, so it imports little."""

from checks.cache import digest
from gate.git.repository import Head, Repository
from gate.ledger import events, intents, tasks
from gate.ledger.changesets import changesets_of_intent, rename_changeset_branch
from gate.ledger.intents import Intent
from gate.ledger.statuses import LIVE, UNACCEPTED
from gate.ledger.store import Ledger
from gate.workspace import Workspace


def intent_here(workspace: Workspace, head: Head) -> str | None:
    """Return this worktree's live intent. If its branch was created or renamed since, move the intent there."""
    ledger, repo = workspace.ledger, workspace.repo
    if id := intents.current_intent_id(ledger, repo.root, head.branch):
        return id
    earlier = next(iter(intents.live_intents_in(ledger, repo.root, 1)), None)
    if not earlier or not _continues(workspace, earlier, head):
        return None
    is_renamed = earlier.branch and not repo.resolve(f"refs/heads/{earlier.branch}")
    with ledger.transaction():
        for intent in (earlier, *intents.earlier_intents(ledger, earlier, workspace.trunk.name)):
            if intent.status in (LIVE if is_renamed else UNACCEPTED) and intent.worktree == earlier.worktree:
                assign_intent(ledger, intent.id, repo, head.branch)
                if is_renamed:
                    rename_changeset_branch(ledger, intent.id, head.branch)
    return earlier.id


def _continues(workspace: Workspace, intent: Intent, head: Head) -> bool:
    """Whether HEAD continues the work of an intent that was recorded for another branch of this worktree."""
    repo, trunk = workspace.repo, workspace.trunk.name
    if head.branch == trunk or not repo.state.get(("intent", intent.id)):
        return False  # the trunk is checked out, or this is a new worktree at an old one's path
    tip = repo.resolve(f"refs/heads/{intent.branch}") if intent.branch not in (None, trunk) else None
    if intent.status not in UNACCEPTED:  # accepted work only follows a rename of its branch
        changesets = changesets_of_intent(workspace.ledger, intent.id)
        accepted = next((each.git_ref for each in changesets if each.status == intent.status), None)
        return tip is None and accepted is not None and repo.is_ancestor(accepted, head.commit)
    return tip is None or (not intent.inferred and repo.is_ancestor(tip, head.commit))


def assign_intent(ledger: Ledger, id: str, repo: Repository, branch: str | None) -> None:
    """Assign an intent to this worktree and branch. In a task, its target becomes the task's parent."""
    with ledger.transaction():
        intent = intents.find_intent(ledger, id)
        if (intent.worktree, intent.branch) != (str(repo.root), branch):
            intents.update_intent(ledger, id, worktree=repo.root, branch=branch)
            events.record(ledger, "intent.placed", id, worktree=repo.root, branch=branch)
        # Without a target, the task's later work would land in the trunk.
        if intent.target is None and (task := tasks.task_at(ledger, repo.root, branch)):
            intents.update_intent(ledger, id, target=task.parent)
    repo.state.put(("intent", id), True)


def infer_intent(workspace: Workspace, branch: str | None, summary: str) -> str:
    """Create an intent for work that nobody declared, and return its id."""
    from gate.work.agents import ensure_agent

    ledger, repo = workspace.ledger, workspace.repo
    with ledger.transaction():
        agent_id = ensure_agent(ledger, repo.root)
        fields = {"agent_id": agent_id, "summary": summary, "worktree": repo.root, "branch": branch}
        id = intents.insert_intent(ledger, status="IN_PROGRESS", inferred=True, **task_of(branch or summary), **fields)
        events.record(ledger, "intent.inferred", id, **fields)
        assign_intent(ledger, id, repo, branch)
    return id


def task_of(task: str) -> dict[str, str]:
    """Return an intent's task columns. Intents that name the same task share its id."""
    return {"task": task, "task_id": f"tsk_{digest(task)[:12]}"}


def target_tip(workspace: Workspace, intent_id: str) -> str:
    """Return the tip of the intent's target branch, which defaults to the trunk."""
    parent = intents.parent_of(workspace.ledger, intent_id)
    return (parent and workspace.repo.resolve(f"refs/heads/{parent}")) or workspace.trunk.commit
