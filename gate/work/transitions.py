"""What follows when an intent becomes live, or stops being so."""

from gate.conflicts.observations import load_observation
from gate.conflicts.resolution import close, open_rows
from gate.conflicts.search_index import declared_terms, write_terms
from gate.ledger.events import record
from gate.ledger.store import Ledger
from gate.work.lifecycle import LIVE
from gate.work.records import load_intents


def enter(ledger: Ledger, intent_id: str) -> None:
    """Let others find it, by what it now declares and does."""
    (intent,) = load_intents(ledger, [intent_id])
    terms = declared_terms(None if intent.inferred else intent.summary, intent.scopes)
    seen = load_observation(ledger, intent_id)
    write_terms(ledger, intent_id, terms | (seen.terms if seen else {}))


def leave(ledger: Ledger, intent_id: str) -> None:
    """It has landed or was discarded. What landed work breaks in live work is still broken, and stays open."""
    write_terms(ledger, intent_id, {})
    release_claims(ledger, intent_id)
    discarded = ledger.find("intents", "int", intent_id)["status"] == "DISCARDED"
    for conflict in open_rows(ledger, intent_id):
        lasting = conflict["other"] and (conflict["severity"] == "HIGH" or conflict["kind"].endswith("_in_use"))
        if discarded or not lasting or ledger.find("intents", "int", conflict["other"])["status"] not in LIVE:
            outcome = "was discarded" if discarded else "has landed"
            close(ledger, conflict["id"], "DISMISSED", "lapsed", f"{intent_id} {outcome}")


def release_claims(ledger: Ledger, intent_id: str) -> None:
    if released := ledger.execute("DELETE FROM claims WHERE intent_id = ?", intent_id):
        record(ledger, "claim.released", intent_id, claims=released)
    for conflict in open_rows(ledger, intent_id):
        if conflict["kind"] == "overlapping_claim":
            close(ledger, conflict["id"], "DISMISSED", "lapsed", f"The claims of {intent_id} were released")
