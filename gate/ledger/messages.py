"""The `messages` table."""

from dataclasses import dataclass

from gate.ledger.agents import Agent
from gate.ledger.events import record
from gate.ledger.store import Ledger, from_row, new_id, page_size, timestamp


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


def deliver(
    ledger: Ledger, sender: Agent, to: str, text: str, conflict_id: str | None = None, changeset_id: str | None = None
) -> Message:
    """Store a message for the agent with the id `to`."""
    message = Message(new_id("msg"), sender.id, sender.name, to, text, conflict_id, changeset_id, timestamp())
    ledger.insert("messages", **vars(message))
    record(ledger, "message.sent", message.id, sender=sender.id, to=to, message=text, conflict_id=conflict_id)
    return message


def inbox_of(ledger: Ledger, agent_id: str, limit: int, *, mark_read: bool) -> list[Message]:
    """Return the oldest unread messages, and then the latest read ones up to `limit`, in the order of sending."""
    query = "SELECT * FROM messages WHERE to_agent_id = ? AND read_at {} LIMIT ?"
    unread = ledger.rows(query.format("IS NULL ORDER BY seq"), agent_id, page_size(limit))
    read = ledger.rows(query.format("IS NOT NULL ORDER BY read_at DESC, seq DESC"), agent_id, limit - len(unread))
    if mark_read and unread:
        for row in unread:
            ledger.update("messages", row["id"], read_at=timestamp())
        record(ledger, "message.read", agent_id, messages=[row["id"] for row in unread])
    return [from_row(Message, row) for row in sorted(read + unread, key=lambda row: row["seq"])]
