"""Stores verifications and reads them back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from checks.cache import digest
from checks.locks import is_held, locked
from gate.documents import to_json
from gate.ledger.changesets import get_changeset
from gate.ledger.events import Audit, audit_chain, record
from gate.ledger.intents import full_intent_id
from gate.ledger.store import Ledger, Row, page_size
from gate.verify.history import is_flaky
from gate.verify.verdicts import Verdict, Verification
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace


@contextmanager
def under_way(workspace: Workspace, verification: Verification) -> Iterator[None]:
    """Put the verification on record as `interrupted`, which is what stays if this process is killed."""
    ledger, lock = workspace.ledger, workspace.locks / "running" / verification.id
    provisional = replace(verification)
    provisional.conclude({"interrupted"})
    with locked(lock):
        try:
            with ledger.transaction():
                ledger.insert("verifications", id=verification.id, **_columns(provisional, finished=False))
                record(ledger, "verification.started", verification.id, commit=verification.commit)
            yield
        finally:
            lock.unlink()  # safe for this one lock: nobody else ever takes it


def store(ledger: Ledger, verification: Verification, *, started: bool) -> None:
    columns = _columns(verification, finished=True)
    with ledger.transaction():
        if started:
            ledger.update("verifications", verification.id, **columns)
        else:
            ledger.insert("verifications", id=verification.id, **columns)
        summary = {name: getattr(verification, name) for name in ("verdict", "reason", "commit", "changeset_id")}
        record(ledger, "verification.finished", verification.id, **summary, record=digest(columns["record"]))
        if verification.changeset_id:
            status = get_changeset(ledger, verification.changeset_id).status
            if (status, verification.verdict) == ("PROVISIONAL", "VERIFIED"):
                move_changeset(ledger, verification.changeset_id, "VALIDATED")
            elif (status, verification.verdict) == ("VALIDATED", "FAILED"):
                move_changeset(ledger, verification.changeset_id, "PROVISIONAL")


def get_verification(ledger: Ledger, id: str) -> Verification:
    return _read(ledger, ledger.find("verifications", "ver", id))


def running_ids(workspace: Workspace) -> list[str]:
    return [lock.name for lock in workspace.locks.glob("running/*") if is_held(lock)]


def list_verifications(
    workspace: Workspace,
    *,
    intent: str | None = None,
    changeset: str | None = None,
    verdict: Verdict | None = None,
    worktree: str | None = None,
    before: str | None = None,
    limit: int = 20,
) -> list[Verification]:
    """Newest first, without those that are still running. `before` is the last id of the previous page."""
    ledger = workspace.ledger
    filters = {
        "intent_id = ?": intent and full_intent_id(ledger, intent),
        "changeset_id = ?": changeset and get_changeset(ledger, changeset).id,
        "verdict = ?": verdict,
        "worktree = ?": worktree,
        "seq < ?": before and ledger.find("verifications", "ver", before)["seq"],
        "id NOT IN (SELECT value FROM json_each(?))": running_ids(workspace),
    }
    used = {condition: value for condition, value in filters.items() if value}
    query = f"SELECT record FROM verifications WHERE {' AND '.join(used) or 'TRUE'} ORDER BY seq DESC LIMIT ?"
    return [_read(ledger, row) for row in ledger.rows(query, *used.values(), page_size(limit))]


def audit(ledger: Ledger) -> Audit:
    """The event chain, and each finished verification against the digest in its event."""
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


def _columns(verification: Verification, *, finished: bool) -> Row:
    indexed = {name: getattr(verification, name) for name in ("verdict", "intent_id", "changeset_id", "worktree")}
    return indexed | {"finished": finished, "record": to_json(verification)}


def _read(ledger: Ledger, row: Row) -> Verification:
    verification = Verification.from_record(row["record"])
    for check in verification.checks:
        check.flaky = check.key is not None and is_flaky(ledger, check.key)
    return verification
