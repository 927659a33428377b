"""The `conflicts` and `detections` tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gate.ledger.events import record
from gate.ledger.statuses import IS_OPEN, OPEN, SETTLED, UNEXPIRED, ConflictStatus
from gate.ledger.store import Ledger, from_row, new_id, page_size, timestamp

Severity = Literal["HIGH", "MEDIUM"]
MAX_LISTED = 50
_OF_INTENT = "(source_intent_id = ?1 OR target_intent_id = ?1)"


@dataclass
class Conflict:
    id: str
    kind: str
    severity: Severity
    score: float
    source_intent_id: str
    """The intent whose change revealed the conflict."""
    target_intent_id: str | None
    """None if there is only one party: for `scope_drift`, and for a conflict with landed work."""
    scope: dict[str, str] | None
    explanation: str
    suggestion: str
    evidence: dict[str, Any]
    detected_at: str
    status: ConflictStatus = "OPEN"
    previously_settled: bool = False
    decision: dict[str, Any] | None = None
    """How it was closed: the `resolution`, the `rationale`, the `agent_id` if an agent did it, and the time, `at`."""
    parties: list[dict[str, str]] = field(default_factory=list)
    """The `intent_id`, `agent_id` and `agent` name of each side."""


@dataclass
class StoredConflict(Conflict):
    """A conflict with its internal columns, and without `parties`. `with_parties` converts it for output."""

    causes: list[str] = field(default_factory=list)
    """A resolution settles these causes and no others."""
    expires_at: str | None = None

    def other_than(self, intent_id: str) -> str | None:
        return self.target_intent_id if intent_id == self.source_intent_id else self.source_intent_id


@dataclass
class Detection:
    conflict_id: str
    severity: Severity
    explanation: str
    evidence: dict[str, Any]
    detected_at: str


def save_detected(ledger: Ledger, id: str | None, source_id: str, target_id: str | None, **columns: Any) -> str:
    """Update a conflict, or add one if `id` is None. Record the detection and its event, and return the id."""
    kind, now = columns["kind"], timestamp()
    if id is None:
        id = new_id("cfl")
        columns |= {"source_intent_id": source_id, "target_intent_id": target_id, "status": "OPEN", "detected_at": now}
        ledger.insert("conflicts", id=id, identity=_identity(kind, source_id, target_id), **columns)
    else:
        ledger.update("conflicts", id, **columns)
    detection = Detection(id, columns["severity"], columns["explanation"], columns["evidence"], now)
    ledger.insert("detections", **vars(detection))
    record(ledger, "conflict.detected", id, kind=kind, severity=detection.severity, intents=[source_id, target_id])
    return id


def update_conflict(ledger: Ledger, id: str, /, **columns: object) -> None:
    ledger.update("conflicts", id, **columns)


def close_conflict(
    ledger: Ledger, id: str, status: ConflictStatus, resolution: str, rationale: str, agent_id: str | None = None
) -> None:
    decision = {"resolution": resolution, "rationale": rationale, "agent_id": agent_id}
    ledger.update("conflicts", id, status=status, decision=decision | {"at": timestamp()})
    record(ledger, f"conflict.{status.lower()}", id, **decision)


def newest_detections(ledger: Ledger, conflict_id: str, limit: int) -> list[Detection]:
    query = "SELECT * FROM detections WHERE conflict_id = ? ORDER BY seq DESC LIMIT ?"
    return ledger.records(Detection, query, get_conflict(ledger, conflict_id).id, page_size(limit))


def get_conflict(ledger: Ledger, id: str) -> Conflict:
    return with_parties(ledger, [from_row(StoredConflict, ledger.find("conflicts", "cfl", id))])[0]


def conflict_between(ledger: Ledger, kind: str, intent_id: str, other_id: str | None) -> StoredConflict | None:
    """Return the conflict of this kind between two intents, whatever its status."""
    identity = _identity(kind, intent_id, other_id)
    return ledger.first(StoredConflict, "SELECT * FROM conflicts WHERE identity = ?", identity)


def open_conflicts_of(ledger: Ledger, intent_id: str) -> list[StoredConflict]:
    """Return an intent's open conflicts, most severe first."""
    query = f"SELECT * FROM conflicts WHERE {_OF_INTENT} AND {IS_OPEN} ORDER BY severity, score DESC, seq"
    return ledger.records(StoredConflict, query, intent_id)


def open_conflicts(ledger: Ledger, intent_id: str) -> dict[str, Any]:
    """Return the `count` of an intent's open conflicts, and the `ids` of the most severe."""
    ids = ledger.column(f"SELECT id FROM conflicts WHERE {_OF_INTENT} AND {IS_OPEN} ORDER BY severity, seq", intent_id)
    return {"count": len(ids), "ids": ids[:MAX_LISTED]}


def settled_causes(ledger: Ledger, intent_id: str) -> set[str]:
    """Return the causes of the conflicts that an intent has settled with other intents."""
    query = f"SELECT causes FROM conflicts WHERE {_OF_INTENT} AND +status IN {SETTLED} AND +target_intent_id NOT NULL"
    return {cause for causes in ledger.column(query, intent_id) for cause in causes}


def search_conflicts(
    ledger: Ledger, status: ConflictStatus | None, intent_id: str | None, limit: int
) -> list[Conflict]:
    """Return open conflicts by severity and age, and then closed ones. The status OPEN includes COORDINATING."""
    still_open = f"status IN {OPEN} AND {UNEXPIRED}"
    groups = {
        None: [still_open, f"NOT ({still_open})"],
        "OPEN": [still_open],
        "COORDINATING": [f"status = 'COORDINATING' AND {UNEXPIRED}"],
        "DISMISSED": [f"(status = 'DISMISSED' OR status IN {OPEN} AND NOT {UNEXPIRED})"],
    }
    found: list[StoredConflict] = []
    for condition in groups.get(status, [f"status = '{status}'"]):
        order = "severity, seq DESC" if condition == still_open else "seq DESC"
        chosen = f"SELECT seq FROM conflicts WHERE {_OF_INTENT if intent_id else '?1 IS NULL'} AND {condition}"
        query = f"SELECT * FROM conflicts WHERE seq IN ({chosen} ORDER BY {order} LIMIT ?2) ORDER BY {order}"
        found += ledger.records(StoredConflict, query, intent_id, page_size(limit) - len(found))
    return with_parties(ledger, found)


def count_open_conflicts(ledger: Ledger) -> dict[str, int]:
    """Return the number of open conflicts of each severity."""
    query = f"SELECT severity, count(*) AS n FROM conflicts WHERE status IN {OPEN} AND {UNEXPIRED} GROUP BY severity"
    return {row["severity"]: row["n"] for row in ledger.rows(query)}


def with_parties(ledger: Ledger, stored: Sequence[StoredConflict]) -> list[Conflict]:
    """Convert stored conflicts for output: add their parties, and show expired ones as dismissed."""
    sides = [[id for id in (each.source_intent_id, each.target_intent_id) if id] for each in stored]
    query = (
        "SELECT intents.id AS intent_id, agent_id, name AS agent FROM intents JOIN agents ON agents.id = agent_id"
        " WHERE intents.id IN (SELECT value FROM json_each(?))"
    )
    parties = {row["intent_id"]: row for row in ledger.rows(query, [id for ids in sides for id in ids])}
    conflicts = []
    for each, ids in zip(stored, sides, strict=True):
        conflict = from_row(Conflict, vars(each) | {"parties": [parties[id] for id in ids]})
        if each.status in OPEN and each.expires_at and each.expires_at <= timestamp():
            conflict.status = "DISMISSED"
            conflict.decision = {"resolution": "lapsed", "rationale": "A claim expired", "at": each.expires_at}
        conflicts.append(conflict)
    return conflicts


def _identity(kind: str, intent_id: str, other_id: str | None) -> str:
    return " ".join([kind, *sorted([intent_id, other_id or ""])])
