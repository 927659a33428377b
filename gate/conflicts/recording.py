"""Record detected conflicts in the ledger, without reopening those that are settled."""

from collections.abc import Iterable

from gate.conflicts.rules import DetectedConflict
from gate.ledger.conflicts import (
    Detection,
    StoredConflict,
    conflict_between,
    insert_conflict,
    insert_detection,
    update_conflict,
)
from gate.ledger.events import record
from gate.ledger.statuses import OPEN, SETTLED
from gate.ledger.store import Ledger, timestamp


def store_conflicts(ledger: Ledger, intent_id: str, detected_conflicts: Iterable[DetectedConflict]) -> set[str]:
    """Store conflicts and return their ids. A settled conflict is reopened only if it has a new cause."""
    return {_store(ledger, intent_id, detected) for detected in detected_conflicts}


def is_settled(known: StoredConflict, detected: DetectedConflict) -> bool:
    """Whether the decision on a stored conflict also covers what was just detected."""
    milder = (known.severity, detected.severity) == ("HIGH", "MEDIUM")
    return known.status in SETTLED and (milder or set(detected.causes) <= set(known.causes))


def _store(ledger: Ledger, intent_id: str, detected: DetectedConflict) -> str:
    columns = {name: value for name, value in detected._asdict().items() if name != "other"}
    known = conflict_between(ledger, detected.kind, intent_id, detected.other_id)
    if known is None:
        id = insert_conflict(ledger, intent_id, detected.other_id, **columns)
    else:
        id = known.id
        if is_settled(known, detected) or (known.status in OPEN and columns.items() <= vars(known).items()):
            return id
        if known.status not in OPEN:
            columns |= {"status": "OPEN", "decision": None}
        update_conflict(ledger, id, previously_settled=known.status in SETTLED or known.previously_settled, **columns)
    insert_detection(ledger, Detection(id, detected.severity, detected.explanation, detected.evidence, timestamp()))
    intents = [intent_id, detected.other_id]
    record(ledger, "conflict.detected", id, kind=detected.kind, severity=detected.severity, intents=intents)
    return id
