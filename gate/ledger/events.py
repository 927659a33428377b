"""The `events` table. Each event's hash covers the previous one, so an edited or missing event is detected."""

import hashlib
from dataclasses import dataclass
from typing import Any

from gate.documents import to_json
from gate.ledger.store import MAX_PAGE, Ledger, Row, page_size, timestamp


@dataclass
class Event:
    """One entry of the event log."""

    seq: int
    at: str
    kind: str
    subject: str
    payload: dict[str, Any]
    hash: str


@dataclass
class Audit:
    """The result of checking the event log."""

    valid: bool
    events: int
    head: str | None
    """The hash of the last valid event. Store it elsewhere to detect a rewrite of the whole chain."""
    broken_at: int | None = None
    problem: str | None = None


def record(ledger: Ledger, kind: str, subject: str, /, **payload: object) -> None:
    """Append an event. Call it inside the transaction that makes the change."""
    with ledger.transaction():
        previous = ledger.value("SELECT hash FROM events ORDER BY seq DESC LIMIT 1")
        event = {"seq": last_seq(ledger) + 1, "at": timestamp(), "kind": kind, "subject": subject, "payload": payload}
        ledger.insert("events", **event, hash=_hash(previous, event))


def last_seq(ledger: Ledger) -> int:
    """Return the last sequence number. It is SQLite's counter, so deleting the last events does not lower it."""
    return ledger.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0


def has_event_after(ledger: Ledger, seq: int, subjects: list[str]) -> bool:
    query = "SELECT 1 FROM events WHERE seq > ? AND subject IN (SELECT value FROM json_each(?)) LIMIT 1"
    return ledger.row(query, seq, subjects) is not None


def list_events(ledger: Ledger, after_seq: int = 0, limit: int = 100) -> list[Event]:
    return ledger.records(Event, "SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", after_seq, page_size(limit))


def audit_chain(ledger: Ledger) -> Audit:
    total = last_seq(ledger)
    last_valid, head = 0, None
    while (page := list_events(ledger, last_valid, MAX_PAGE)) and page[0].seq == last_valid + 1:
        for event in page:
            if event.seq != last_valid + 1:
                break
            if event.hash != _hash(head, vars(event)):
                return Audit(False, total, head, event.seq, f"Event {event.seq} does not match its hash")
            last_valid, head = event.seq, event.hash
    if last_valid < total:
        return Audit(False, total, head, last_valid + 1, f"Event {last_valid + 1} is missing")
    return Audit(True, last_valid, head)


def _hash(previous: str | None, event: Row) -> str:
    fields = [event[name] for name in ("seq", "at", "kind", "subject", "payload")]
    return hashlib.sha256(to_json([previous, *fields]).encode()).hexdigest()
