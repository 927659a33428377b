"""The `verifications` table. Each row keeps the whole verification as JSON, in `record`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from checks.cache import digest
from gate.documents import to_json
from gate.ledger.events import Audit, audit_chain, record
from gate.ledger.integrity import scan
from gate.ledger.intents import update_intent
from gate.ledger.store import Ledger, page_size

Record = dict[str, Any]


def save(ledger: Ledger, verification: Record, *, finished: bool) -> None:
    """Insert or replace a verification, with its event."""
    id, text = verification["id"], to_json(verification)
    columns = {name: verification[name] for name in ("verdict", "intent_id", "changeset_id", "worktree")}
    with ledger.transaction():
        if ledger.row("SELECT 1 FROM verifications WHERE id = ?", id):
            ledger.update("verifications", id, finished=finished, record=text, **columns)
        else:
            ledger.insert("verifications", id=id, finished=finished, record=text, **columns)
        if finished:
            summary = {name: verification[name] for name in ("verdict", "reason", "commit", "changeset_id")}
            record(ledger, "verification.finished", id, **summary, record=digest(text))
            if intent_id := verification["intent_id"]:
                update_intent(ledger, intent_id, last_reason=summary["reason"], verified_at=verification["started_at"])
        else:
            record(ledger, "verification.started", id, commit=verification["commit"])


def get(ledger: Ledger, id: str) -> Record:
    found: Record = ledger.find("verifications", "ver", id)["record"]
    return found


def newest(
    ledger: Ledger, limit: int, *, before: str | None = None, without: Sequence[str] = (), **columns: object
) -> list[Record]:
    """Return the newest verifications with these column values. A value of None matches any."""
    conditions = {f"{name} = ?": value for name, value in columns.items()}
    conditions["seq < ?"] = ledger.find("verifications", "ver", before)["seq"] if before else None
    conditions["id NOT IN (SELECT value FROM json_each(?))"] = without
    used = {condition: value for condition, value in conditions.items() if value is not None}
    query = f"SELECT record FROM verifications WHERE {' AND '.join(used)} ORDER BY seq DESC LIMIT ?"
    return ledger.column(query, *used.values(), page_size(limit))


def subjects_of(ledger: Ledger, ids: list[str]) -> list[Record]:
    """Return the `intent_id` and `worktree` of these verifications."""
    query = "SELECT intent_id, worktree FROM verifications WHERE id IN (SELECT value FROM json_each(?))"
    return ledger.rows(query, ids)


def of_intents(ledger: Ledger, intent_ids: list[str]) -> Iterator[Record]:
    """Yield these intents' verifications, newest first. Each step is one index lookup for each intent."""
    query = (
        "SELECT seq, record FROM verifications WHERE seq = (SELECT max("
        " (SELECT max(seq) FROM verifications WHERE intent_id = value AND seq < ?2)) FROM json_each(?1))"
    )
    before = 1 << 62
    while row := ledger.row(query, intent_ids, before):
        yield row["record"]
        before = row["seq"]


def audit(ledger: Ledger) -> Audit:
    """Check the file and the event chain, and compare each finished verification with the digest in its event."""
    scan(ledger, compare_indexes=True)
    result, after = audit_chain(ledger), 0
    query = (
        "SELECT events.seq, subject, payload, verdict, CAST(record AS TEXT) AS text FROM events"
        " LEFT JOIN verifications ON id = subject WHERE kind = 'verification.finished' AND events.seq > ?"
        " ORDER BY events.seq LIMIT 500"
    )
    while result.valid and (rows := ledger.rows(query, after)):
        for row in rows:
            if (digest(row["text"]), row["verdict"]) != (row["payload"]["record"], row["payload"]["verdict"]):
                problem = f"{row['subject']} is not what event {row['seq']} recorded"
                return replace(result, valid=False, broken_at=row["seq"], problem=problem)
        after = rows[-1]["seq"]
    return result
