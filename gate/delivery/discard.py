"""`work discard`. To say that the work landed some other way takes the same proof as any delivery."""

from gate.acceptance.changesets import get_changeset
from gate.acceptance.publishing import resolved
from gate.coordination.callers import own_intent
from gate.coordination.records import Intent, newest_changeset_id
from gate.coordination.work import discard_intent
from gate.delivery.commit import require_held
from gate.workspace import Workspace


def discard_work(
    workspace: Workspace,
    intent_id: str | None,
    reason: str,
    *,
    agent_id: str | None = None,
    landed_ref: str | None = None,
) -> Intent:
    ledger, intent = workspace.ledger, own_intent(workspace, intent_id, agent_id)
    if landed_ref is None:
        return discard_intent(ledger, intent.id, reason)
    tip, changeset_id = resolved(workspace.repo, landed_ref), newest_changeset_id(ledger, intent.id)
    if changeset_id:
        hint = "Land the work, or discard it without naming a ref."
        require_held(workspace, get_changeset(ledger, changeset_id), landed_ref, tip, hint)
    return discard_intent(ledger, intent.id, reason, landed_commit=tip, content_proven=bool(changeset_id))
