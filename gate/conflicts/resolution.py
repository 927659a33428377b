"""Stores what the rules find, and what the parties decide about it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, get_args

from checks.errors import GateError
from checks.text import bounded
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, page_size, timestamp
from gate.work.callers import acting_agent
from gate.work.inputs import one_of
from gate.work.messages import deliver
from gate.work.notices import IS_OPEN, UNEXPIRED
from gate.work.records import Conflict, ConflictStatus, DetectedConflict, Severity, columns_of
from gate.workspace import Workspace

OPEN = ("OPEN", "COORDINATING")
_OF_INTENT = "(source_intent_id = ?1 OR target_intent_id = ?1)"


@dataclass
class Detection:
    conflict_id: str
    severity: Severity
    explanation: str
    evidence: dict[str, Any]
    detected_at: str


def store_conflicts(ledger: Ledger, intent_id: str, clashes: Iterable[DetectedConflict]) -> set[str]:
    """The ids of the conflicts. One that was settled stays settled, unless it has a new cause."""
    return {_store(ledger, intent_id, clash) for clash in clashes}


def _store(ledger: Ledger, intent_id: str, clash: DetectedConflict) -> str:
    other_id = clash.other.id if clash.other else None
    found = {name: value for name, value in clash._asdict().items() if name != "other"}
    known = stored_as(ledger, intent_id, clash)
    now = timestamp()
    if known is None:
        id = new_id("cfl")
        parties = {"source_intent_id": intent_id, "target_intent_id": other_id, "identity": _identity(intent_id, clash)}
        ledger.insert("conflicts", id=id, status="OPEN", detected_at=now, **parties, **found)
    else:
        id, settled = known["id"], known["status"] in ("RESOLVED", "OVERRIDDEN")
        if is_settled(known, clash):
            return str(id)
        if known["status"] in OPEN and all(known[name] == value for name, value in found.items()):
            return str(id)
        reopened = {"status": "OPEN", "decision": None} if known["status"] not in OPEN else {}
        ledger.update("conflicts", id, previously_settled=settled or known["previously_settled"], **found, **reopened)
    seen = {"severity": clash.severity, "explanation": clash.explanation, "evidence": clash.evidence}
    ledger.insert("detections", conflict_id=id, detected_at=now, **seen)
    record(ledger, "conflict.detected", id, kind=clash.kind, severity=clash.severity, intents=[intent_id, other_id])
    return str(id)


def stored_as(ledger: Ledger, intent_id: str, clash: DetectedConflict) -> Row | None:
    return ledger.row("SELECT * FROM conflicts WHERE identity = ?", _identity(intent_id, clash))


def is_settled(known: Row, clash: DetectedConflict) -> bool:
    milder = (known["severity"], clash.severity) == ("HIGH", "MEDIUM")
    return known["status"] in ("RESOLVED", "OVERRIDDEN") and (milder or set(clash.causes) <= set(known["causes"]))


def settled_causes(ledger: Ledger, intent_id: str) -> set[str]:
    """Those of the conflicts that an intent has settled with other parties."""
    settled = "+status IN ('RESOLVED', 'OVERRIDDEN') AND +target_intent_id IS NOT NULL"
    rows = ledger.rows(f"SELECT causes FROM conflicts WHERE {_OF_INTENT} AND {settled}", intent_id)
    return {cause for row in rows for cause in row["causes"]}


def _identity(intent_id: str, clash: DetectedConflict) -> str:
    return " ".join([clash.kind, *sorted([intent_id, clash.other.id if clash.other else ""])])


def open_rows(ledger: Ledger, intent_id: str) -> list[Row]:
    """An intent's open conflicts, the gravest first, each with the `other` intent's id."""
    other = "iif(source_intent_id = ?1, target_intent_id, source_intent_id) AS other"
    query = f"SELECT *, {other} FROM conflicts WHERE {_OF_INTENT} AND {IS_OPEN} ORDER BY severity, score DESC, seq"
    return ledger.rows(query, intent_id)


def close(
    ledger: Ledger, id: str, status: ConflictStatus, resolution: str, rationale: str, agent_id: str | None = None
) -> None:
    decision = {"resolution": resolution, "rationale": rationale, "agent_id": agent_id}
    ledger.update("conflicts", id, status=status, decision=decision | {"at": timestamp()})
    record(ledger, f"conflict.{status.lower()}", id, **decision)


def resolve_conflict(
    workspace: Workspace, conflict_id: str, resolution: str, rationale: str, *, agent_id: str | None = None
) -> Conflict:
    """Either party may do it alone, so that nobody waits on a dead agent."""
    bounded("The resolution", resolution, required=True)
    bounded("The rationale", rationale, required=True)
    ledger, agent = workspace.ledger, acting_agent(workspace, agent_id)
    with ledger.transaction():
        conflict = get_conflict(ledger, conflict_id)
        if agent.id not in (party["agent_id"] for party in conflict.parties):
            names = " or ".join(f"{party['agent']} ({party['agent_id']})" for party in conflict.parties)
            raise GateError("FORBIDDEN", f"{agent.name} is no party to {conflict.id}", f"{names} can resolve it.")
        if conflict.status not in OPEN:
            said = conflict.decision or {}
            if (said.get("agent_id"), said.get("resolution")) == (agent.id, resolution):
                return conflict
            raise GateError("INVALID_TRANSITION", f"{conflict.id} is already {conflict.status}")
        close(ledger, conflict.id, "RESOLVED", resolution, rationale, agent.id)
        for other in {party["agent_id"] for party in conflict.parties} - {agent.id}:
            deliver(ledger, agent, other, f"I resolved {conflict.id}: {resolution} ({rationale})", conflict.id)
        return get_conflict(ledger, conflict.id)


def get_conflict(ledger: Ledger, id: str) -> Conflict:
    return conflicts_from(ledger, [ledger.find("conflicts", "cfl", id)])[0]


def list_conflicts(
    workspace: Workspace, *, status: str | None = None, intent_id: str | None = None, limit: int = 100
) -> list[Conflict]:
    """Open ones first, the gravest and newest ahead; then the closed ones. A `status` of OPEN includes COORDINATING."""
    ledger = workspace.ledger
    intent = ledger.find("intents", "int", intent_id)["id"] if intent_id else None
    wanted = one_of("status", status, get_args(ConflictStatus)) if status else None
    still_open = f"status IN {OPEN} AND {UNEXPIRED}"
    groups = {
        None: [still_open, f"NOT ({still_open})"],
        "OPEN": [still_open],
        "COORDINATING": [f"status = 'COORDINATING' AND {UNEXPIRED}"],
        "DISMISSED": [f"(status = 'DISMISSED' OR status IN {OPEN} AND NOT {UNEXPIRED})"],
    }
    rows: list[Row] = []
    for condition in groups.get(wanted, [f"status = '{wanted}'"]):
        order = "severity, seq DESC" if condition == still_open else "seq DESC"
        chosen = f"SELECT seq FROM conflicts WHERE {_OF_INTENT if intent else '?1 IS NULL'} AND {condition}"
        query = f"SELECT * FROM conflicts WHERE seq IN ({chosen} ORDER BY {order} LIMIT ?2) ORDER BY {order}"
        rows += ledger.rows(query, intent, page_size(limit) - len(rows))
    return conflicts_from(ledger, rows)


def list_detections(workspace: Workspace, conflict_id: str, limit: int = 100) -> list[Detection]:
    """Each time that a conflict was found, or found to have changed. The newest first."""
    ledger = workspace.ledger
    query = "SELECT * FROM detections WHERE conflict_id = ? ORDER BY seq DESC LIMIT ?"
    rows = ledger.rows(query, ledger.find("conflicts", "cfl", conflict_id)["id"], page_size(limit))
    return [Detection(**columns_of(Detection, row)) for row in rows]


def conflicts_from(ledger: Ledger, rows: Collection[Row]) -> list[Conflict]:
    sides = ("source_intent_id", "target_intent_id")
    owners = ledger.rows(
        "SELECT intents.id AS intent_id, agent_id, name AS agent FROM intents JOIN agents ON agents.id = agent_id"
        " WHERE intents.id IN (SELECT value FROM json_each(?))",
        [row[side] for row in rows for side in sides],
    )
    parties, now = {owner["intent_id"]: owner for owner in owners}, timestamp()
    conflicts = []
    for row in rows:
        conflict = Conflict(**columns_of(Conflict, row), parties=[parties[row[side]] for side in sides if row[side]])
        conflict.previously_settled = bool(conflict.previously_settled)
        if conflict.status in OPEN and row["expires_at"] and row["expires_at"] <= now:
            conflict.status = "DISMISSED"
            conflict.decision = {"resolution": "lapsed", "rationale": "A claim expired", "at": row["expires_at"]}
        conflicts.append(conflict)
    return conflicts
