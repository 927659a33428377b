"""Messages between agents."""

from dataclasses import dataclass

from checks.errors import GateError
from checks.text import bounded
from gate.ledger.events import record
from gate.ledger.store import Ledger, new_id, page_size, timestamp
from gate.work.agents import Agent, get_agent
from gate.work.callers import acting_agent
from gate.work.records import columns_of
from gate.workspace import Workspace


@dataclass
class Message:
    id: str
    from_agent_id: str
    from_name: str
    to_agent_id: str
    message: str
    conflict_id: str | None
    changeset_id: str | None
    created_at: str
    read_at: str | None = None


def send_message(
    workspace: Workspace,
    message: str,
    *,
    to_agent_id: str | None = None,
    from_agent_id: str | None = None,
    conflict_id: str | None = None,
    changeset_id: str | None = None,
) -> Message:
    """One about a conflict goes to its other party by default. A party's marks it COORDINATING, which is still open."""
    ledger = workspace.ledger
    bounded("The message", message, required=True)
    with ledger.transaction():
        sender = acting_agent(workspace, from_agent_id)
        if conflict_id is not None:
            conflict = ledger.find("conflicts", "cfl", conflict_id)
            sides = filter(None, (conflict["source_intent_id"], conflict["target_intent_id"]))
            conflict_id, parties = conflict["id"], {ledger.find("intents", "int", id)["agent_id"] for id in sides}
            if sender.id in parties:
                to_agent_id = to_agent_id or next(iter(parties - {sender.id}), None)
                if conflict["status"] == "OPEN":
                    ledger.update("conflicts", conflict["id"], status="COORDINATING")
                    record(ledger, "conflict.coordinating", conflict["id"], agent_id=sender.id)
        if to_agent_id is None:
            raise GateError("INVALID_INPUT", "The message has no recipient", "`foremerge agent list` shows the agents.")
        if changeset_id is not None:
            changeset_id = ledger.find("changesets", "chg", changeset_id)["id"]
        return deliver(ledger, sender, get_agent(ledger, to_agent_id).id, message, conflict_id, changeset_id)


def deliver(
    ledger: Ledger, sender: Agent, to: str, text: str, conflict_id: str | None = None, changeset_id: str | None = None
) -> Message:
    message = Message(new_id("msg"), sender.id, sender.name, to, text, conflict_id, changeset_id, timestamp())
    ledger.insert("messages", **vars(message))
    record(ledger, "message.sent", message.id, sender=sender.id, to=to, message=text, conflict_id=conflict_id)
    return message


def read_inbox(
    workspace: Workspace, agent_id: str | None = None, *, limit: int = 50, mark_read: bool = True
) -> list[Message]:
    """The oldest unread messages, filled up with the latest read ones, in the order that they were sent.

    Those that this call marks as read still have a `read_at` of None, so the caller can tell what is new.
    """
    ledger = workspace.ledger
    with ledger.transaction():
        agent = acting_agent(workspace, agent_id)
        query = "SELECT * FROM messages WHERE to_agent_id = ? AND read_at {} LIMIT ?"
        unread = ledger.rows(query.format("IS NULL ORDER BY seq"), agent.id, page_size(limit))
        read = ledger.rows(query.format("IS NOT NULL ORDER BY read_at DESC, seq DESC"), agent.id, limit - len(unread))
        if mark_read and unread:
            for row in unread:
                ledger.update("messages", row["id"], read_at=timestamp())
            record(ledger, "message.read", agent.id, messages=[row["id"] for row in unread])
    return [Message(**columns_of(Message, row)) for row in sorted(read + unread, key=lambda row: row["seq"])]
