"""Release an intent's claims, index entries and conflicts when it lands or is discarded."""

from gate.ledger.claims import delete_claims
from gate.ledger.conflicts import close_conflict, open_conflicts_of
from gate.ledger.events import record
from gate.ledger.intents import find_intent
from gate.ledger.search_index import write_terms
from gate.ledger.statuses import LIVE
from gate.ledger.store import Ledger


def clean_up_intent(ledger: Ledger, intent_id: str, *, discarded: bool) -> None:
    """Dismiss an ended intent's conflicts, except those in which landed work still breaks live work."""
    write_terms(ledger, intent_id, {})
    release_claims(ledger, intent_id)
    for conflict in open_conflicts_of(ledger, intent_id):
        other_id = conflict.other_than(intent_id)
        is_breaking = conflict.severity == "HIGH" or conflict.kind.endswith("_in_use")
        if discarded or not is_breaking or not other_id or find_intent(ledger, other_id).status not in LIVE:
            outcome = "was discarded" if discarded else "has landed"
            close_conflict(ledger, conflict.id, "DISMISSED", "lapsed", f"{intent_id} {outcome}")


def release_claims(ledger: Ledger, intent_id: str) -> None:
    if released := delete_claims(ledger, intent_id):
        record(ledger, "claim.released", intent_id, claims=released)
    for conflict in open_conflicts_of(ledger, intent_id):
        if conflict.kind == "overlapping_claim":
            close_conflict(ledger, conflict.id, "DISMISSED", "lapsed", f"The claims of {intent_id} were released")
