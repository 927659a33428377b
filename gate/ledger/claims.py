"""The `claims` table. A claim's `stem` is its scope in a form that sorts next to the scopes nested in it."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate.ledger.scope import Scope
from gate.ledger.store import Ledger, new_id, timestamp, within_span

_CLAIMS = "SELECT claims.*, name AS agent_name FROM claims JOIN agents ON agents.id = agent_id"


@dataclass
class Claim:
    id: str
    agent_id: str
    agent_name: str
    intent_id: str
    scope: dict[str, str]
    reason: str | None
    created_at: str
    expires_at: str

    @property
    def on(self) -> Scope:
        return Scope(self.scope["kind"], self.scope["key"])


def save_claim(ledger: Ledger, intent_id: str, stem: str, **columns: object) -> None:
    """Renew the intent's claim on this stem, or else add one."""
    if id := ledger.value("SELECT id FROM claims WHERE intent_id = ? AND +stem = ?", intent_id, stem):
        ledger.update("claims", id, reason=columns["reason"], expires_at=columns["expires_at"])
    else:
        ledger.insert("claims", id=new_id("clm"), created_at=timestamp(), intent_id=intent_id, stem=stem, **columns)


def delete_expired_claims(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM claims WHERE expires_at <= ?", timestamp())


def delete_claims(ledger: Ledger, intent_id: str) -> int:
    return ledger.execute("DELETE FROM claims WHERE intent_id = ?", intent_id)


def live_claims(ledger: Ledger, intent_id: str) -> list[Claim]:
    return ledger.records(Claim, f"{_CLAIMS} WHERE intent_id = ? AND +expires_at > ?", intent_id, timestamp())


def latest_claims(ledger: Ledger, limit: int) -> list[Claim]:
    return ledger.records(Claim, f"{_CLAIMS} WHERE expires_at > ? ORDER BY expires_at DESC LIMIT ?", timestamp(), limit)


def claims_in_spans(ledger: Ledger, spans: Iterable[tuple[str, str]]) -> list[Claim]:
    """Return the live claims whose stem is in one of these ranges, newest first."""
    found = f"SELECT seq FROM json_each(?) CROSS JOIN claims ON {within_span('stem')}"
    query = f"{_CLAIMS} WHERE claims.seq IN ({found}) AND +expires_at > ? ORDER BY claims.seq DESC"
    return ledger.records(Claim, query, list(spans), timestamp())


def count_live_claims(ledger: Ledger) -> int:
    return ledger.value("SELECT count(*) FROM claims WHERE expires_at > ?", timestamp()) or 0
