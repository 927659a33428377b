"""List and resolve conflicts."""

from typing import get_args

from checks.errors import GateError
from checks.text import bounded
from gate.inputs import one_of
from gate.ledger import conflicts, intents, messages, statuses
from gate.work.callers import acting_agent
from gate.workspace import Workspace


def resolve_conflict(
    workspace: Workspace, conflict_id: str, resolution: str, rationale: str, *, agent_id: str | None = None
) -> conflicts.Conflict:
    """Resolve a conflict. Either party may do so alone, so that nobody waits for an agent that has stopped."""
    bounded("The resolution", resolution, required=True)
    bounded("The rationale", rationale, required=True)
    ledger, agent = workspace.ledger, acting_agent(workspace, agent_id)
    with ledger.transaction():
        conflict = conflicts.get_conflict(ledger, conflict_id)
        if agent.id not in (party["agent_id"] for party in conflict.parties):
            names = " or ".join(f"{party['agent']} ({party['agent_id']})" for party in conflict.parties)
            raise GateError("FORBIDDEN", f"{agent.name} is not a party to {conflict.id}", f"{names} can resolve it.")
        if conflict.status not in statuses.OPEN:
            decision = conflict.decision or {}
            if (decision.get("agent_id"), decision.get("resolution")) == (agent.id, resolution):
                return conflict
            raise GateError("INVALID_TRANSITION", f"{conflict.id} is already {conflict.status}")
        conflicts.close_conflict(ledger, conflict.id, "RESOLVED", resolution, rationale, agent.id)
        for other in {party["agent_id"] for party in conflict.parties} - {agent.id}:
            messages.deliver(ledger, agent, other, f"I resolved {conflict.id}: {resolution} ({rationale})", conflict.id)
        return conflicts.get_conflict(ledger, conflict.id)


def list_conflicts(
    workspace: Workspace, *, status: str | None = None, intent_id: str | None = None, limit: int = 100
) -> list[conflicts.Conflict]:
    intent_id = intents.full_intent_id(workspace.ledger, intent_id) if intent_id else None
    wanted = one_of("status", status, get_args(statuses.ConflictStatus)) if status else None
    return conflicts.search_conflicts(workspace.ledger, wanted, intent_id, limit)


def list_detections(workspace: Workspace, conflict_id: str, limit: int = 100) -> list[conflicts.Detection]:
    """Return each time that a conflict was found or changed, newest first."""
    return conflicts.newest_detections(workspace.ledger, conflict_id, limit)
