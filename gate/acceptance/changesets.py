"""Changesets: one commit, offered for one intent."""

from dataclasses import dataclass, fields
from typing import Any, Self

from gate.coordination.intents import current_intent_id, infer_intent
from gate.coordination.lifecycle import LANDED, Status, follow_changesets, move_changeset
from gate.git.repository import Head
from gate.git.trees import changes_between
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.workspace import Workspace

MAX_LISTED_FILES = 1000


@dataclass
class Changeset:
    id: str
    intent_id: str
    status: Status
    summary: str
    git_ref: str
    """The commit."""
    base_ref: str | None
    """The commit that the work starts from."""
    fingerprint: str
    """The commit's tree."""
    branch: str | None
    worktree: str
    files: list[str]
    created_at: str
    updated_at: str
    supersedes_changeset_id: str | None = None
    accepted_commit: str | None = None
    acceptance_verification: str | None = None
    acceptance_reason: str | None = None
    verification_id: str | None = None
    """The verification that it was accepted on."""
    override: dict[str, Any] | None = None
    """Where a person overrode the gate: their `reason`, the `flags` that it took, and the `checks` not passed."""
    integration_commit: str | None = None

    @classmethod
    def from_row(cls, row: Row) -> Self:
        return cls(**{field.name: row[field.name] for field in fields(cls) if field.name in row})


def get_changeset(ledger: Ledger, id: str) -> Changeset:
    return Changeset.from_row(ledger.find("changesets", "chg", id))


def changeset_for(workspace: Workspace, head: Head, fork_point: str | None) -> Changeset | None:
    """The changeset of this worktree's HEAD, created if need be. None where HEAD holds no work of its own."""
    ledger, repo, trunk = workspace.ledger, workspace.repo, workspace.trunk
    known = _existing(workspace, head)
    if known and known.status != "SUPERSEDED":
        return known
    base = fork_point
    intent = ledger.row("SELECT target FROM intents WHERE id = ?", current_intent_id(ledger, repo.root, head.branch))
    if intent and intent["target"] and (parent := repo.resolve(f"refs/heads/{intent['target']}")):
        base = repo.merge_base(head.commit, parent)
    elif head.branch == trunk.name:
        base = repo.merge_base(head.commit, trunk.upstream_commit) if trunk.upstream_commit else head.commit
    if base == head.commit:
        return None
    subjects = [subject[:200] or "(no subject)" for subject in repo.subjects(base, head.commit, 1)]
    files = [change.path for change in changes_between(repo, base or trunk.commit, head.commit)]
    with ledger.transaction():
        known = _existing(workspace, head)  # another process may have got here first
        if known and known.status != "SUPERSEDED":
            return known
        intent_id = current_intent_id(ledger, repo.root, head.branch)
        intent_id = intent_id or infer_intent(ledger, repo.root, head.branch, subjects[0])
        earlier = supersede(ledger, intent_id, ("PROVISIONAL", "VALIDATED"))
        if known:
            move_changeset(ledger, known.id, "PROVISIONAL")
            return get_changeset(ledger, known.id)
        now = timestamp()
        changeset = Changeset(
            id=new_id("chg"),
            intent_id=intent_id,
            status="PROVISIONAL",
            summary=subjects[0],
            git_ref=head.commit,
            base_ref=base,
            fingerprint=head.tree,
            branch=head.branch,
            worktree=str(repo.root),
            files=files[:MAX_LISTED_FILES],
            created_at=now,
            updated_at=now,
            supersedes_changeset_id=earlier,
        )
        ledger.insert("changesets", **vars(changeset))
        record(ledger, "changeset.published", changeset.id, intent_id=intent_id, commit=head.commit, base=base)
        follow_changesets(ledger, intent_id)
    return changeset


def supersede(ledger: Ledger, intent_id: str, statuses: tuple[Status, ...]) -> str | None:
    """Retire an intent's changesets in these states. Returns the newest of them."""
    rows = ledger.rows("SELECT id, status FROM changesets WHERE intent_id = ? ORDER BY seq", intent_id)
    retired = [row["id"] for row in rows if row["status"] in statuses]
    for id in retired:
        move_changeset(ledger, id, "SUPERSEDED")
    return retired[-1] if retired else None


def _existing(workspace: Workspace, head: Head) -> Changeset | None:
    row = workspace.ledger.row(
        f"SELECT * FROM changesets WHERE git_ref = ? AND (intent_id = ? OR branch IS ? AND status IN {LANDED})"
        f" ORDER BY status IN {LANDED} DESC, seq DESC LIMIT 1",
        head.commit,
        current_intent_id(workspace.ledger, workspace.repo.root, head.branch),
        head.branch,
    )
    return Changeset.from_row(row) if row else None
