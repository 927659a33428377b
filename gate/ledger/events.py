"""The event chain. Each event's hash covers the previous one, so an edited or missing event is detected."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.documents import to_json
from gate.ledger.store import MAX_PAGE, Ledger, Row, page_size, timestamp


@dataclass
class Event:
    seq: int
    at: str
    kind: str
    subject: str
    payload: dict[str, Any]
    hash: str


@dataclass
class Audit:
    valid: bool
    events: int
    head: str | None
    """The hash of the last valid event. Store it elsewhere to detect a rewrite of the whole chain."""
    broken_at: int | None = None
    problem: str | None = None


def record(ledger: Ledger, kind: str, subject: str, /, **payload: object) -> None:
    """Append an event. Call it inside the transaction that makes the change."""
    with ledger.transaction():
        last = ledger.row("SELECT hash FROM events ORDER BY seq DESC LIMIT 1")
        event = {"seq": last_seq(ledger) + 1, "at": timestamp(), "kind": kind, "subject": subject, "payload": payload}
        ledger.insert("events", **event, hash=_hash(last["hash"] if last else None, event))


def last_seq(ledger: Ledger) -> int:
    """Return the last sequence number. It is SQLite's counter, so deleting the last events does not lower it."""
    counter = ledger.row("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
    return int(counter["seq"]) if counter else 0


def has_event_after(ledger: Ledger, seq: int, subjects: list[str]) -> bool:
    query = "SELECT 1 FROM events WHERE seq > ? AND subject IN (SELECT value FROM json_each(?)) LIMIT 1"
    return ledger.row(query, seq, subjects) is not None


def list_events(ledger: Ledger, after_seq: int = 0, limit: int = 100) -> list[Event]:
    rows = ledger.rows("SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", after_seq, page_size(limit))
    return [Event(**row) for row in rows]


def audit_chain(ledger: Ledger) -> Audit:
    total = last_seq(ledger)
    last_valid, head = 0, None
    for event in _all_events(ledger):
        if event.seq != last_valid + 1:
            break
        if event.hash != _hash(head, vars(event)):
            return Audit(False, total, head, event.seq, f"Event {event.seq} does not match its hash")
        last_valid, head = event.seq, event.hash
    if last_valid < total:
        return Audit(False, total, head, last_valid + 1, f"Event {last_valid + 1} is missing")
    return Audit(True, last_valid, head)


def _all_events(ledger: Ledger) -> Iterator[Event]:
    after = 0
    while page := list_events(ledger, after, MAX_PAGE):
        yield from page
        after = page[-1].seq


def _hash(previous: str | None, event: Row) -> str:
    fields = [event[name] for name in ("seq", "at", "kind", "subject", "payload")]
    return hashlib.sha256(to_json([previous, *fields]).encode()).hexdigest()
