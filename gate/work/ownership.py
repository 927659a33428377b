"""Start, adopt and discard intents."""

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.detection import refresh
from gate.conflicts.dismissal import release_claims
from gate.ledger import changesets, events, intents, messages, statuses
from gate.ledger.store import Ledger, timestamp
from gate.work.callers import acting_agent, named_intent, own_intent, require_live, workspace_for
from gate.work.intents import assign_intent
from gate.work.lifecycle import move_changeset, move_intent
from gate.workspace import Workspace


def start_work(workspace: Workspace, intent_id: str | None = None, *, agent_id: str | None = None) -> intents.Intent:
    """Mark an intent IN_PROGRESS. If it was published in the primary checkout, move it to the caller's worktree."""
    ledger = workspace.ledger
    with ledger.transaction():
        intent = own_intent(workspace, intent_id, agent_id)
        if intent.status not in ("INTENT", "CLAIMED", "IN_PROGRESS"):
            raise GateError("INVALID_TRANSITION", f"{intent.id} is {intent.status}, and cannot be started")
        move_intent(ledger, intent.id, "IN_PROGRESS")
        _move_to_worktree(workspace_for(workspace, intent.worktree), intent)
        return intents.get_intent(ledger, intent.id)


def adopt_work(workspace: Workspace, intent_id: str, reason: str, *, agent_id: str | None = None) -> intents.Intent:
    """Take over another agent's intent at once. That agent's claims are released, and it gets a message."""
    bounded("The reason", reason, required=True)
    ledger = workspace.ledger
    with ledger.transaction():
        intent, agent = named_intent(workspace, intent_id), acting_agent(workspace, agent_id)
        require_live(intent, "adopted")
        if agent.id != intent.agent_id:
            intents.update_intent(ledger, intent.id, agent_id=agent.id, adopted=True, updated_at=timestamp())
            events.record(ledger, "intent.adopted", intent.id, agent_id=agent.id, before=intent.agent_id, reason=reason)
            release_claims(ledger, intent.id)
            messages.deliver(ledger, agent, intent.agent_id, f"I adopted {intent.id}: {reason}")
            _move_to_worktree(workspace_for(workspace, agent.worktree), intent)
            refresh(workspace, intent.id)
        return intents.get_intent(ledger, intent.id)


def _move_to_worktree(workspace: Workspace, intent: intents.Intent) -> None:
    """Move an intent to a linked worktree, unless that worktree has another live intent."""
    repo = workspace.repo
    if repo.git_dir != repo.common_dir:
        branch = repo.head().branch
        if intents.current_intent_id(workspace.ledger, repo.root, branch) in (None, intent.id):
            assign_intent(workspace.ledger, intent.id, repo, branch)


def discard_intent(ledger: Ledger, intent_id: str, reason: str, **details: object) -> intents.Intent:
    """Discard an intent and its changesets that have not landed. Its branch, worktree and refs are left alone."""
    bounded("The reason", reason, required=True)
    with ledger.transaction():
        intent = intents.get_intent(ledger, intent_id)
        if intent.status == "DISCARDED":
            return intent
        require_live(intent, "discarded")
        move_intent(ledger, intent.id, "DISCARDED", reason=reason, **details)
        intents.update_intent(ledger, intent.id, landed_commit=details.get("landed_commit"))
        for changeset in changesets.changesets_of_intent(ledger, intent.id, statuses.LIVE):
            move_changeset(ledger, changeset.id, "DISCARDED")
        return intents.get_intent(ledger, intent.id)
