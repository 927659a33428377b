"""Assessments: an agent's opinion of how another intent affects its work. They resolve no conflict."""

from typing import get_args

from checks.errors import GateError
from checks.text import bounded
from gate.inputs import one_of
from gate.ledger.assessments import Action, Assessment, AssessmentVerdict, insert_assessment, newest_assessments
from gate.ledger.intents import full_intent_id
from gate.work.callers import named_intent, own_intent
from gate.workspace import Workspace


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
        related_id = full_intent_id(ledger, related_intent_id)
        verdict = one_of("verdict", verdict, get_args(AssessmentVerdict))
        rationale = bounded("The rationale", rationale, required=True)
        action = one_of("action", action, get_args(Action))
        if related_id == intent.id:
            raise GateError("INVALID_INPUT", "An intent cannot be assessed against itself")
        ids = {"agent_id": intent.agent_id, "intent_id": intent.id, "related_intent_id": related_id}
        return insert_assessment(ledger, verdict=verdict, rationale=rationale, action=action, **ids)


def list_assessments(workspace: Workspace, intent_id: str | None = None, limit: int = 100) -> list[Assessment]:
    return newest_assessments(workspace.ledger, named_intent(workspace, intent_id).id, limit)
