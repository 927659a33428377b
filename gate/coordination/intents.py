"""Intents: what an agent means to do, from before the code exists until it has landed."""

from pathlib import Path

from gate.coordination.lifecycle import LIVE
from gate.ledger.events import record
from gate.ledger.store import Ledger, new_id, timestamp


def current_intent_id(ledger: Ledger, worktree: Path, branch: str | None) -> str | None:
    """The live intent of this branch or, with HEAD detached, of this worktree."""
    live = f"status IN {LIVE} ORDER BY seq DESC LIMIT 1"
    if branch:
        row = ledger.row(f"SELECT id FROM intents WHERE branch = ? AND {live}", branch)
    else:
        row = ledger.row(f"SELECT id FROM intents WHERE worktree = ? AND {live}", worktree)
    return row["id"] if row else None


def infer_intent(ledger: Ledger, worktree: Path, branch: str | None, summary: str) -> str:
    """Open an intent for work that nobody declared."""
    id, now = new_id("int"), timestamp()
    fields = {"summary": summary, "worktree": worktree, "branch": branch}
    with ledger.transaction():
        ledger.insert("intents", id=id, status="IN_PROGRESS", created_at=now, updated_at=now, **fields)
        record(ledger, "intent.inferred", id, **fields)
    return id
