"""Claims: expiring notices that an agent is working on a scope. They warn, and never lock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from gate.conflicts.detection import store_conflict
from gate.conflicts.rules import MAX_EVIDENCE, DetectedConflict, are_same_work
from gate.conflicts.scopes import checked_scopes, overlaps, shape
from gate.conflicts.search_terms import MAX_HARMLESS, stem, term_ranges
from gate.inputs import few, optional
from gate.ledger import events, intents
from gate.ledger.claims import Claim, claims_in_spans, delete_expired_claims, live_claims, save_claim
from gate.ledger.conflicts import MAX_LISTED, Conflict, open_conflicts_of, with_parties
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger, timestamp
from gate.work.callers import own_intent, require_live
from gate.work.lifecycle import move_intent
from gate.workspace import Workspace

MAX_LEASE_SECONDS = 7 * 86400
_SUGGESTION = "Claims are advisory. Before editing there, coordinate who goes first, or narrow one of the claims."


@dataclass
class Claimed:
    intent: intents.Intent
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
    """Claim scopes for an intent. Claiming a scope again renews its lease."""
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
        delete_expired_claims(ledger)
        few("claims", list(wanted.keys() | {_stem(claim.on) for claim in live_claims(ledger, intent.id)}))
        for key, scope in wanted.items():
            save_claim(ledger, intent.id, key, agent_id=intent.agent_id, scope=scope.kind_and_key, **lease)
        events.record(ledger, "claim.made", intent.id, scopes=[scope.name for scope in wanted.values()], **lease)
        if intent.status == "INTENT":
            move_intent(ledger, intent.id, "CLAIMED")
        claims = live_claims(ledger, intent.id)
        found = {store_conflict(ledger, intent.id, each) for each in _overlapping(ledger, intent, claims)}
        warnings = with_parties(ledger, [each for each in open_conflicts_of(ledger, intent.id) if each.id in found])
        made = [claim for claim in claims if _stem(claim.on) in wanted]
        return Claimed(intents.get_intent(ledger, intent.id), made, warnings[:MAX_LISTED])


def claims_overlapping(ledger: Ledger, scopes: Sequence[Scope]) -> list[Claim]:
    """Return the live claims on these scopes, or on scopes inside or around them, newest first."""
    return claims_in_spans(ledger, {span for scope in scopes for span in term_ranges(scope.kind, _parts(scope))})


def _overlapping(ledger: Ledger, intent: intents.Intent, claims: list[Claim]) -> Iterator[DetectedConflict]:
    """Detect overlapping claims (FM-C005). The conflict expires with the last pair of claims that causes it."""
    ours = {claim.on: claim for claim in claims}
    by_intent: dict[str, dict[Scope, Claim]] = {}
    for claim in claims_overlapping(ledger, list(ours)):
        by_intent.setdefault(claim.intent_id, {})[claim.on] = claim
    for other in intents.load_intents(ledger, list(by_intent)[: MAX_HARMLESS + 1]):
        theirs = by_intent[other.id]
        pairs = [(ours[one], theirs[two]) for one, two, overlap in overlaps(ours, theirs) if overlap.certain]
        if not pairs or are_same_work(intent, other):
            continue
        claimants = sorted(sorted((claim.on.name, claim.agent_name) for claim in pair) for pair in pairs)
        (first, first_agent), (second, second_agent) = claimants[0]
        causes = sorted({name.lower() for pair in claimants for name, _ in pair})
        yield DetectedConflict(
            kind="overlapping_claim",
            severity="MEDIUM",
            score=0.5,
            other=other,
            scope=dict(zip(("kind", "key"), first.split(":", 1), strict=True)),
            explanation=f"{first_agent} has claimed {first}, and {second_agent} has claimed {second}.",
            suggestion=_SUGGESTION,
            evidence={"rule": "FM-C005", "claimed": causes[:MAX_EVIDENCE]},
            causes=causes,
            expires_at=max(min(claim.expires_at for claim in pair) for pair in pairs),
        )


def _parts(scope: Scope) -> tuple[str, ...]:
    return shape(scope).path if scope.kind == "file" else shape(scope).parts


def _stem(scope: Scope) -> str:
    return scope.kind + stem(_parts(scope))
