"""An agent's own judgement of how another intent bears on its work. It is a record, and settles no conflict."""

from dataclasses import dataclass
from typing import Literal, get_args

from checks.errors import GateError
from checks.text import bounded
from gate.ledger.events import record
from gate.ledger.store import new_id, page_size, timestamp
from gate.work.callers import named_intent, own_intent
from gate.work.inputs import one_of
from gate.work.records import columns_of
from gate.workspace import Workspace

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


def record_assessment(
    workspace: Workspace,
    related_intent_id: str,
    verdict: str,
    rationale: str,
    action: str,
    *,
    agent_id: str | None = None,
    intent_id: str | None = None,
) -> Assessment:
    ledger = workspace.ledger
    with ledger.transaction():
        intent = own_intent(workspace, intent_id, agent_id)
        assessment = Assessment(
            id=new_id("asm"),
            agent_id=intent.agent_id,
            intent_id=intent.id,
            related_intent_id=ledger.find("intents", "int", related_intent_id)["id"],
            verdict=one_of("verdict", verdict, get_args(AssessmentVerdict)),
            rationale=bounded("The rationale", rationale, required=True),
            action=one_of("action", action, get_args(Action)),
            created_at=timestamp(),
        )
        if assessment.related_intent_id == intent.id:
            raise GateError("INVALID_INPUT", "An intent cannot be assessed against itself")
        ledger.insert("assessments", **vars(assessment))
        record(ledger, "assessment.recorded", assessment.id, **vars(assessment))
    return assessment


def list_assessments(workspace: Workspace, intent_id: str | None = None, limit: int = 100) -> list[Assessment]:
    """The newest first."""
    query = "SELECT * FROM assessments WHERE intent_id = ? ORDER BY seq DESC LIMIT ?"
    rows = workspace.ledger.rows(query, named_intent(workspace, intent_id).id, page_size(limit))
    return [Assessment(**columns_of(Assessment, row)) for row in rows]
