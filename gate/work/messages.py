"""Messages between agents."""

from checks.errors import GateError
from checks.hints import Command
from checks.text import bounded
from gate.ledger import agents, changesets, conflicts, events
from gate.ledger.messages import Message, deliver, inbox_of
from gate.work.callers import acting_agent
from gate.workspace import Workspace


def send_message(
    workspace: Workspace,
    message: str,
    *,
    to_agent_id: str | None = None,
    from_agent_id: str | None = None,
    conflict_id: str | None = None,
    changeset_id: str | None = None,
) -> Message:
    """Send a message. If a party to `conflict_id` sends it, the recipient defaults to the other party.

    Such a message also marks the conflict COORDINATING, which still counts as open.
    """
    ledger = workspace.ledger
    bounded("The message", message, required=True)
    with ledger.transaction():
        sender = acting_agent(workspace, from_agent_id)
        if conflict_id is not None:
            conflict = conflicts.get_conflict(ledger, conflict_id)
            conflict_id = conflict.id
            parties = {party["agent_id"] for party in conflict.parties}
            if sender.id in parties:
                to_agent_id = to_agent_id or next(iter(parties - {sender.id}), None)
                if conflict.status == "OPEN":
                    conflicts.update_conflict(ledger, conflict.id, status="COORDINATING")
                    events.record(ledger, "conflict.coordinating", conflict.id, agent_id=sender.id)
        if to_agent_id is None:
            hint = Command("agent list").hint("{Run} to see the agents.")
            raise GateError("INVALID_INPUT", "The message has no recipient", hint)
        if changeset_id is not None:
            changeset_id = changesets.get_changeset(ledger, changeset_id).id
        return deliver(ledger, sender, agents.get_agent(ledger, to_agent_id).id, message, conflict_id, changeset_id)


def read_inbox(
    workspace: Workspace, agent_id: str | None = None, *, limit: int = 50, mark_read: bool = True
) -> list[Message]:
    """Return the oldest unread messages, and then the latest read ones up to `limit`, in the order of sending.

    Messages that this call marks as read still have a `read_at` of None, so the caller can tell which are new.
    """
    with workspace.ledger.transaction():
        return inbox_of(workspace.ledger, acting_agent(workspace, agent_id).id, limit, mark_read=mark_read)
