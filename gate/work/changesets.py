"""Changesets: one commit, offered for one intent."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from checks.errors import GateError
from gate.git.repository import Head
from gate.git.trees import changes_between
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.work.intents import current_intent_id, infer_intent, intent_here, parent_of, target_tip, task_at
from gate.work.lifecycle import ACCEPTED_OR_LATER, LANDED, Status, follow_changesets, move_changeset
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
    agent_id: str | None = None
    task_id: str | None = None
    symbols: list[str] = field(default_factory=list)
    """From here to `provenance` is what the agent said of its work. No verdict rests on it."""
    contracts: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    tests: list[dict[str, Any]] = field(default_factory=list)
    decisions: list[dict[str, Any]] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        return cls(**{each.name: row[each.name] for each in fields(cls) if each.name in row})


def get_changeset(ledger: Ledger, id: str) -> Changeset:
    return Changeset.from_row(ledger.find("changesets", "chg", id))


def changeset_for(workspace: Workspace, head: Head, fork_point: str | None) -> Changeset | None:
    """The changeset of this worktree's HEAD, created if need be. None where HEAD holds no work of its own."""
    ledger, repo = workspace.ledger, workspace.repo
    intent_id = intent_here(workspace, head)
    if changeset := _existing(workspace, head, intent_id):
        return observed(workspace, changeset)
    base = base_for(workspace, intent_id, head, fork_point)
    if base == head.commit:
        _forget_dropped_work(workspace, intent_id, head)
        return None
    changeset = draft(workspace, head, base)
    with ledger.transaction():
        intent_id = current_intent_id(ledger, repo.root, head.branch)  # another process may have got here first
        changeset = _existing(workspace, head, intent_id) or offer(
            workspace, intent_id or infer_intent(workspace, head.branch, changeset.summary), changeset
        )
    return observed(workspace, changeset)


def observed(workspace: Workspace, changeset: Changeset) -> Changeset:
    """See that its diff has been held against other work. Asked each time: the target moves, and processes die."""
    query = "SELECT target_tip FROM observations WHERE intent_id = ? AND changeset_id = ?"
    seen = workspace.ledger.row(query, changeset.intent_id, changeset.id)
    if changeset.status in (ACCEPTED_OR_LATER if seen else LANDED):
        return changeset
    if not seen or seen["target_tip"] != target_tip(workspace, changeset.intent_id):
        from gate.conflicts.detection import observe

        # With no base, as in a shallow clone, the diff from the trunk's tip would be full of other people's work.
        observe(
            workspace, changeset.intent_id, changeset.id, changeset.base_ref or changeset.git_ref, changeset.git_ref
        )
    return changeset


def _forget_dropped_work(workspace: Workspace, intent_id: str | None, head: Head) -> None:
    """A branch that has no commits of its own was either merged or reset."""
    seen = workspace.ledger.row("SELECT tip FROM observations WHERE intent_id = ?", intent_id)
    if (
        intent_id
        and seen
        and not (workspace.repo.resolve(seen["tip"]) and workspace.repo.is_ancestor(seen["tip"], head.commit))
    ):
        from gate.conflicts.detection import forget

        forget(workspace, intent_id)


def base_for(workspace: Workspace, intent_id: str | None, head: Head, fork_point: str | None) -> str | None:
    """Where the work starts: beneath a task's own commits, else at `fork_point`, its merge base with the trunk."""
    repo, trunk = workspace.repo, workspace.trunk
    task = task_at(workspace.ledger, repo.root, head.branch)
    if parent := parent_of(workspace.ledger, intent_id) or (task and task["parent"]):
        from gate.work.base import Origin, known_tips, own_base, own_start

        start = own_start(repo, Origin(parent, task["start"], repo.git_dir), head.commit) if task else None
        return own_base(repo, start, head.commit, known_tips(workspace, parent) or [trunk.commit])
    if head.branch == trunk.name:
        return repo.merge_base(head.commit, trunk.upstream_commit) if trunk.upstream_commit else head.commit
    return fork_point


def draft(workspace: Workspace, head: Head, base: str | None) -> Changeset:
    """What Git says of the work, read before the ledger is locked. It has no intent until it is offered."""
    repo, now = workspace.repo, timestamp()
    subject = next(iter(repo.subjects(base, head.commit, 1)), "")
    changes = changes_between(repo, base or workspace.trunk.commit, head.commit)
    return Changeset(
        id=new_id("chg"),
        intent_id="",
        status="PROVISIONAL",
        summary=subject[:200] or "(no subject)",
        git_ref=head.commit,
        base_ref=base,
        fingerprint=head.tree,
        branch=head.branch,
        worktree=str(repo.root),
        files=[change.path for change in changes[:MAX_LISTED_FILES]],
        created_at=now,
        updated_at=now,
    )


def offer(workspace: Workspace, intent_id: str, changeset: Changeset) -> Changeset:
    """Make a draft the intent's newest changeset. Where that has one for the commit already, that one is."""
    ledger = workspace.ledger
    with ledger.transaction():
        known = ledger.row("SELECT * FROM changesets WHERE intent_id = ? AND git_ref = ?", intent_id, changeset.git_ref)
        if known and known["status"] != "SUPERSEDED":
            return Changeset.from_row(known)
        earlier = supersede(ledger, intent_id, ("PROVISIONAL", "VALIDATED"))
        if known:
            move_changeset(ledger, known["id"], "PROVISIONAL")
            return get_changeset(ledger, known["id"])
        intent = ledger.find("intents", "int", intent_id)
        changeset.intent_id, changeset.agent_id, changeset.task_id = intent_id, intent["agent_id"], intent["task_id"]
        changeset.supersedes_changeset_id = earlier
        ledger.insert("changesets", **vars(changeset))
        span = {"commit": changeset.git_ref, "base": changeset.base_ref}
        record(ledger, "changeset.published", changeset.id, intent_id=intent_id, **span)
        follow_changesets(ledger, intent_id)
    return changeset


def require_current(changeset: Changeset, commit: str) -> Changeset:
    """A verdict on `commit` says nothing of a changeset that is another commit, or has been replaced."""
    if changeset.status == "DISCARDED":
        raise GateError("INVALID_TRANSITION", f"{changeset.id} was discarded")
    if changeset.status == "SUPERSEDED" or changeset.git_ref != commit:
        moved = f"it is {changeset.git_ref[:8]}, and its worktree is at {commit[:8]}"
        cause = "a later changeset took its place" if changeset.status == "SUPERSEDED" else moved
        hint = "Publish a changeset for the commit that is there now, or run `foremerge verify` in the worktree."
        raise GateError("STALE_CHANGESET", f"{changeset.id} is stale: {cause}", hint)
    return changeset


def supersede(ledger: Ledger, intent_id: str, statuses: tuple[Status, ...]) -> str | None:
    """Retire an intent's changesets in these states. Returns the newest of them."""
    rows = ledger.rows("SELECT id, status FROM changesets WHERE intent_id = ? ORDER BY seq", intent_id)
    retired = [row["id"] for row in rows if row["status"] in statuses]
    for id in retired:
        move_changeset(ledger, id, "SUPERSEDED")
    return retired[-1] if retired else None


def _existing(workspace: Workspace, head: Head, intent_id: str | None) -> Changeset | None:
    """Accepted work stays its intent's, even once the branch has a newer one, or the worktree another branch."""
    row = workspace.ledger.row(
        "SELECT * FROM changesets WHERE git_ref = ? AND +status != 'SUPERSEDED'"
        f" AND (+intent_id = ? OR (branch IS ? OR worktree = ? AND ?) AND +status IN {ACCEPTED_OR_LATER})"
        f" ORDER BY status IN {ACCEPTED_OR_LATER} DESC, seq DESC LIMIT 1",
        head.commit,
        intent_id,
        head.branch,
        workspace.repo.root,
        head.branch != workspace.trunk.name,
    )
    return Changeset.from_row(row) if row else None
