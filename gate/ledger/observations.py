"""The `observations` table: what the diff of each intent's newest changeset does."""

from typing import Any, NamedTuple

from gate.ledger.store import Ledger


class ObservedCommits(NamedTuple):
    changeset_id: str
    tip: str
    target_tip: str | None
    """The tip of the target branch when the diff was last compared with it."""


def observed_commits(ledger: Ledger, intent_id: str) -> ObservedCommits | None:
    """Return what an intent's observation was made from, without decoding the observation."""
    row = ledger.row("SELECT changeset_id, tip, target_tip FROM observations WHERE intent_id = ?", intent_id)
    return ObservedCommits(**row) if row else None


def read_observation(ledger: Ledger, intent_id: str) -> tuple[str, str, str, list[Any]] | None:
    """Return the changeset id, the base, the tip and the JSON record."""
    row = ledger.row("SELECT * FROM observations WHERE intent_id = ?", intent_id)
    return (row["changeset_id"], row["base"], row["tip"], row["record"]) if row else None


def write_observation(ledger: Ledger, intent_id: str, commits: ObservedCommits, base: str, record: object) -> None:
    delete_observation(ledger, intent_id)
    ledger.insert("observations", intent_id=intent_id, base=base, record=record, **commits._asdict())


def delete_observation(ledger: Ledger, intent_id: str) -> None:
    ledger.execute("DELETE FROM observations WHERE intent_id = ?", intent_id)
