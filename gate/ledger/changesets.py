"""The `changesets` table, and `observations`, which has what the diff of each intent's newest changeset does.

A `+column` in a query keeps SQLite from using that column's index.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gate.ledger.statuses import ACCEPTED_OR_LATER, LANDED, STATUSES, Status
from gate.ledger.store import Ledger, Row, from_row, timestamp


@dataclass
class Changeset:
    """One commit that was published for an intent."""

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
    """If a person overrode the gate: their `reason`, the `flags` needed, and the `checks` that did not pass."""
    integration_commit: str | None = None
    agent_id: str | None = None
    task_id: str | None = None
    symbols: list[str] = field(default_factory=list)
    """This field and the following ones are the agent's description. They are stored but not verified."""
    contracts: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    tests: list[dict[str, Any]] = field(default_factory=list)
    decisions: list[dict[str, Any]] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)


def insert_changeset(ledger: Ledger, changeset: Changeset) -> None:
    ledger.insert("changesets", **vars(changeset))


def update_changeset(ledger: Ledger, id: str, /, **columns: object) -> None:
    ledger.update("changesets", id, updated_at=timestamp(), **columns)


def rename_changeset_branch(ledger: Ledger, intent_id: str, branch: str | None) -> None:
    ledger.execute("UPDATE changesets SET branch = ? WHERE intent_id = ?", branch, intent_id)


def get_changeset(ledger: Ledger, id: str) -> Changeset:
    return from_row(Changeset, ledger.find("changesets", "chg", id))


def changesets_of_intent(ledger: Ledger, intent_id: str, statuses: Sequence[Status] = STATUSES) -> list[Changeset]:
    """Return an intent's changesets, oldest first."""
    query = "SELECT * FROM changesets WHERE intent_id = ? AND +status IN (SELECT value FROM json_each(?)) ORDER BY +seq"
    return ledger.records(Changeset, query, intent_id, statuses)


def changesets_of_commits(ledger: Ledger, commits: list[str], *, by_age: bool = False) -> list[Changeset]:
    """Return the changesets of these commits, in the order of `commits` or, with `by_age`, oldest first."""
    query = "SELECT changesets.* FROM json_each(?) AS commits JOIN changesets ON git_ref = value"
    return ledger.records(Changeset, f"{query} ORDER BY {'+seq' if by_age else 'commits.key'}", commits)


def landed_changeset_of(ledger: Ledger, commit: str) -> Changeset | None:
    return next((each for each in changesets_of_commits(ledger, [commit]) if each.status in LANDED), None)


def changesets_with_status(ledger: Ledger, statuses: Sequence[Status]) -> list[Changeset]:
    """Return the changesets in these statuses, least recently updated first. Skip those of discarded intents."""
    query = (
        "SELECT changesets.* FROM changesets JOIN intents ON intents.id = intent_id"
        " WHERE changesets.status IN (SELECT value FROM json_each(?)) AND intents.status != 'DISCARDED'"
        " ORDER BY changesets.updated_at, changesets.seq"
    )
    return ledger.records(Changeset, query, statuses)


def changeset_at(
    ledger: Ledger, commit: str, intent_id: str | None, branch: str | None, worktree: Path | None
) -> Changeset | None:
    """Return the commit's changeset: an accepted one of this branch or worktree, or else this intent's."""
    query = (
        "SELECT * FROM changesets WHERE git_ref = ? AND +status != 'SUPERSEDED'"
        f" AND (+intent_id = ? OR (branch IS ? OR worktree = ?) AND +status IN {ACCEPTED_OR_LATER})"
        f" ORDER BY status IN {ACCEPTED_OR_LATER} DESC, seq DESC LIMIT 1"
    )
    return ledger.first(Changeset, query, commit, intent_id, branch, worktree)


def newest_changeset_id(ledger: Ledger, intent_id: str) -> str | None:
    """Return the id of an intent's newest changeset, preferring one that is not superseded."""
    query = "SELECT id FROM changesets WHERE intent_id = ? ORDER BY status = 'SUPERSEDED', seq DESC LIMIT 1"
    return ledger.value(query, intent_id)


class ObservedCommits(NamedTuple):
    changeset_id: str
    tip: str
    target_tip: str | None
    """The tip of the target branch when the diff was last compared with it."""


def observed_commits(ledger: Ledger, intent_id: str) -> ObservedCommits | None:
    """Return what an intent's observation was made from, without decoding the observation."""
    row = ledger.row("SELECT changeset_id, tip, target_tip FROM observations WHERE intent_id = ?", intent_id)
    return ObservedCommits(**row) if row else None


def read_observation(ledger: Ledger, intent_id: str) -> Row | None:
    return ledger.row("SELECT * FROM observations WHERE intent_id = ?", intent_id)


def write_observation(ledger: Ledger, intent_id: str, **columns: object) -> None:
    delete_observation(ledger, intent_id)
    ledger.insert("observations", intent_id=intent_id, **columns)


def delete_observation(ledger: Ledger, intent_id: str) -> None:
    ledger.execute("DELETE FROM observations WHERE intent_id = ?", intent_id)
