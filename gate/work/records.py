"""Intents and conflicts as callers see them."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from gate.conflicts.scopes import Scope
from gate.ledger.store import Ledger, Row
from gate.work.lifecycle import Status
from gate.work.notices import IS_OPEN

Severity = Literal["HIGH", "MEDIUM"]
ConflictStatus = Literal["OPEN", "COORDINATING", "RESOLVED", "OVERRIDDEN", "DISMISSED"]

MAX_LISTED = 50
INTENTS = "SELECT intents.*, agents.name AS agent_name FROM intents LEFT JOIN agents ON agents.id = agent_id"


@dataclass
class Intent:
    id: str
    agent_id: str
    agent_name: str
    task_id: str
    task: str
    summary: str
    status: Status
    created_at: str
    updated_at: str
    rationale: str | None = None
    scopes: list[Scope] = field(default_factory=list)
    depends_on: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    inferred: bool = False
    """Its agent has not declared it. The first plan that is published in its worktree fills it in."""
    worktree: str | None = None
    branch: str | None = None
    target: str | None = None
    open_conflicts: dict[str, Any] | None = None
    """Their `count`, and the `ids` of the gravest."""


@dataclass
class Conflict:
    id: str
    kind: str
    severity: Severity
    score: float
    source_intent_id: str
    """The intent whose change brought it to light."""
    target_intent_id: str | None
    """None where there is one party: for `scope_drift`, and for a clash with what has already landed."""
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


class DetectedConflict(NamedTuple):
    """What a rule finds between two intents. Stored, it is a conflict."""

    kind: str
    severity: Severity
    score: float
    other: Intent | None
    scope: dict[str, str] | None
    explanation: str
    suggestion: str
    evidence: dict[str, Any]
    causes: list[str]
    expires_at: str | None = None


def columns_of(record: type, row: Row) -> Row:
    """What a dataclass takes from a row."""
    return {each.name: row[each.name] for each in fields(record) if each.name in row}


def intent_from(row: Row) -> Intent:
    typed: Row = {"scopes": [Scope(**scope) for scope in row["scopes"]], "inferred": bool(row["inferred"])}
    return Intent(**columns_of(Intent, row) | typed)


def load_intents(ledger: Ledger, ids: list[str]) -> list[Intent]:
    query = f"{INTENTS} WHERE intents.id IN (SELECT value FROM json_each(?)) ORDER BY intents.seq"
    return [intent_from(row) for row in ledger.rows(query, ids)]


def get_intent(ledger: Ledger, id: str) -> Intent:
    (intent,) = load_intents(ledger, [ledger.find("intents", "int", id)["id"]])
    intent.open_conflicts = open_conflicts(ledger, intent.id)
    return intent


def open_conflicts(ledger: Ledger, intent_id: str) -> dict[str, Any]:
    rows = ledger.rows(
        f"SELECT id, count(*) OVER () AS total FROM conflicts WHERE (source_intent_id = ?1 OR target_intent_id = ?1)"
        f" AND {IS_OPEN} ORDER BY severity, seq LIMIT {MAX_LISTED}",
        intent_id,
    )
    return {"count": rows[0]["total"] if rows else 0, "ids": [row["id"] for row in rows]}


def party(intent: Intent) -> dict[str, str]:
    return {"intent_id": intent.id, "agent_id": intent.agent_id, "agent": intent.agent_name}


def newest_changeset_id(ledger: Ledger, intent_id: str) -> str | None:
    query = "SELECT id FROM changesets WHERE intent_id = ? ORDER BY status = 'SUPERSEDED', seq DESC LIMIT 1"
    row = ledger.row(query, intent_id)
    return row["id"] if row else None
