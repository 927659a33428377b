"""The `assessments` table."""

from dataclasses import dataclass
from typing import Any, Literal

from gate.ledger.events import record
from gate.ledger.store import Ledger, new_id, page_size, timestamp

AssessmentVerdict = Literal["conflicts", "compatible", "duplicate", "depends_on"]
Action = Literal["proceeding", "rescoping", "waiting", "abandoning"]


@dataclass
class Assessment:
    id: str
    agent_id: str
    intent_id: str
    related_intent_id: str
    verdict: AssessmentVerdict
    rationale: str
    action: Action
    created_at: str


def insert_assessment(ledger: Ledger, **columns: Any) -> Assessment:
    assessment = Assessment(id=new_id("asm"), created_at=timestamp(), **columns)
    ledger.insert("assessments", **vars(assessment))
    record(ledger, "assessment.recorded", assessment.id, **vars(assessment))
    return assessment


def newest_assessments(ledger: Ledger, intent_id: str, limit: int) -> list[Assessment]:
    query = "SELECT * FROM assessments WHERE intent_id = ? ORDER BY seq DESC LIMIT ?"
    return ledger.records(Assessment, query, intent_id, page_size(limit))
