"""Dismisses the conflicts whose cause is gone, and releases an ended intent's claims."""

from gate.ledger import claims, conflicts, events, statuses
from gate.ledger.intents import find_intent
from gate.ledger.search_index import write_terms
from gate.ledger.store import Ledger


def dismiss(ledger: Ledger, id: str, reason: str) -> None:
    conflicts.close_conflict(ledger, id, "DISMISSED", "lapsed", reason)


def clean_up_intent(ledger: Ledger, intent_id: str, *, discarded: bool) -> None:
    """Dismiss an ended intent's conflicts, except those in which landed work still breaks live work."""
    write_terms(ledger, intent_id, {})
    release_claims(ledger, intent_id)
    for conflict in conflicts.open_conflicts_of(ledger, intent_id):
        other_id = conflict.other_than(intent_id)
        is_breaking = conflict.severity == "HIGH" or conflict.kind.endswith("_in_use")
        if discarded or not is_breaking or not other_id or find_intent(ledger, other_id).status not in statuses.LIVE:
            outcome = "was discarded" if discarded else "has landed"
            dismiss(ledger, conflict.id, f"{intent_id} {outcome}")


def release_claims(ledger: Ledger, intent_id: str) -> None:
    if released := claims.delete_claims(ledger, intent_id):
        events.record(ledger, "claim.released", intent_id, claims=released)
    for conflict in conflicts.open_conflicts_of(ledger, intent_id):
        if conflict.kind == "overlapping_claim":
            dismiss(ledger, conflict.id, f"The claims of {intent_id} were released")
