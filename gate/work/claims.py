"""Claims: a leased notice that an agent is working on a scope. They warn, and never lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from gate.conflicts import advice
from gate.conflicts.resolution import conflicts_from, open_rows, store_conflicts
from gate.conflicts.rules import MAX_EVIDENCE, are_one_work
from gate.conflicts.scopes import Scope, checked_scopes, overlaps, shape
from gate.conflicts.search_index import MAX_HARMLESS, around, stem, within_span
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.work.callers import own_intent, require_live
from gate.work.inputs import few, optional
from gate.work.lifecycle import move_intent
from gate.work.records import MAX_LISTED, Conflict, DetectedConflict, Intent, columns_of, get_intent, load_intents
from gate.workspace import Workspace

MAX_LEASE_SECONDS = 7 * 86400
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


@dataclass
class Claimed:
    intent: Intent
    claims: list[Claim]
    warnings: list[Conflict]
    advisory_only: bool = True


def claim_work(
    workspace: Workspace,
    scopes: Sequence[Scope],
    *,
    agent_id: str | None = None,
    intent_id: str | None = None,
    reason: str | None = None,
    lease_seconds: int = 3600,
) -> Claimed:
    """Claiming a scope again renews its lease."""
    if not scopes:
        raise GateError("INVALID_INPUT", "A claim needs at least one scope")
    if not 1 <= lease_seconds <= MAX_LEASE_SECONDS:
        raise GateError("INVALID_INPUT", f"A lease lasts from 1 to {MAX_LEASE_SECONDS} seconds, not {lease_seconds}")
    ledger = workspace.ledger
    lease = {"reason": optional("The reason", reason), "expires_at": timestamp(lease_seconds)}
    with ledger.transaction():
        intent = own_intent(workspace, intent_id, agent_id)
        require_live(intent, "claimed")
        wanted = {_stem(scope): scope for scope in checked_scopes(scopes, Path(intent.worktree or workspace.repo.root))}
        ledger.execute("DELETE FROM claims WHERE expires_at <= ?", timestamp())
        held = {_stem(claim.on): claim.id for claim in live_claims(ledger, intent.id)}
        few("claims", list(held.keys() | wanted.keys()))
        for key, scope in wanted.items():
            if key in held:
                ledger.update("claims", held[key], **lease)
            else:
                owner = {"agent_id": intent.agent_id, "intent_id": intent.id, "created_at": timestamp()}
                ledger.insert("claims", id=new_id("clm"), scope=scope.place, stem=key, **owner, **lease)
        record(ledger, "claim.made", intent.id, scopes=[scope.name for scope in wanted.values()], **lease)
        if intent.status == "INTENT":
            move_intent(ledger, intent.id, "CLAIMED")
        claims = live_claims(ledger, intent.id)
        found = store_conflicts(ledger, intent.id, _overlapping(ledger, intent, claims))
        warnings = conflicts_from(ledger, [row for row in open_rows(ledger, intent.id) if row["id"] in found])
        made = [claim for claim in claims if _stem(claim.on) in wanted]
        return Claimed(get_intent(ledger, intent.id), made, warnings[:MAX_LISTED])


def live_claims(ledger: Ledger, intent_id: str) -> list[Claim]:
    return _claims(ledger.rows(f"{_CLAIMS} WHERE intent_id = ? AND +expires_at > ?", intent_id, timestamp()))


def latest_claims(ledger: Ledger, limit: int) -> list[Claim]:
    return _claims(ledger.rows(f"{_CLAIMS} WHERE expires_at > ? ORDER BY expires_at DESC LIMIT ?", timestamp(), limit))


def claims_meeting(ledger: Ledger, scopes: Sequence[Scope]) -> list[Claim]:
    """The live claims on these scopes, within them or around them. The newest first."""
    spans = {span for scope in scopes for span in around(scope.kind, _parts(scope))}
    found = f"SELECT seq FROM json_each(?) CROSS JOIN claims ON {within_span('stem')}"
    query = f"{_CLAIMS} WHERE claims.seq IN ({found}) AND +expires_at > ? ORDER BY claims.seq DESC"
    return _claims(ledger.rows(query, list(spans), timestamp()))


def _overlapping(ledger: Ledger, intent: Intent, claims: list[Claim]) -> list[DetectedConflict]:
    """FM-C005. The finding lapses with the last pair of claims behind it."""
    ours = {claim.on: claim for claim in claims}
    by_intent: dict[str, dict[Scope, Claim]] = {}
    for claim in claims_meeting(ledger, list(ours)):
        by_intent.setdefault(claim.intent_id, {})[claim.on] = claim
    clashes = []
    for other in load_intents(ledger, list(by_intent)[: MAX_HARMLESS + 1]):
        theirs = by_intent[other.id]
        pairs = [(ours[one], theirs[two]) for one, two, overlap in overlaps(ours, theirs) if overlap.certain]
        if not pairs or are_one_work(intent, other):
            continue
        said = sorted(sorted((claim.on.name, claim.agent_name) for claim in pair) for pair in pairs)
        (first, first_agent), (second, second_agent) = said[0]
        causes = sorted({name.lower() for pair in said for name, _ in pair})
        clashes.append(
            DetectedConflict(
                kind="overlapping_claim",
                severity="MEDIUM",
                score=0.5,
                other=other,
                scope=dict(zip(("kind", "key"), first.split(":", 1), strict=True)),
                explanation=f"{first_agent} has claimed {first}, and {second_agent} has claimed {second}.",
                suggestion=advice.CLAIM,
                evidence={"rule": "FM-C005", "claimed": causes[:MAX_EVIDENCE]},
                causes=causes,
                expires_at=max(min(claim.expires_at for claim in pair) for pair in pairs),
            )
        )
    return clashes


def _parts(scope: Scope) -> tuple[str, ...]:
    return shape(scope).path if scope.kind == "file" else shape(scope).parts


def _stem(scope: Scope) -> str:
    return scope.kind + stem(_parts(scope))


def _claims(rows: list[Row]) -> list[Claim]:
    return [Claim(**columns_of(Claim, row)) for row in rows]
