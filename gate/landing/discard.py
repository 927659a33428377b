"""`work discard`. To say that the work landed some other way takes the same proof as any delivery."""

from checks.errors import GateError
from checks.text import bounded
from gate.landing.outcomes import was_sent_back
from gate.landing.record_commit import require_held
from gate.ledger.changesets import changesets_of_intent, get_changeset, newest_changeset_id
from gate.ledger.intents import Intent, get_intent
from gate.ledger.statuses import ACTIVE_CHANGESET
from gate.work.callers import own_intent
from gate.work.lifecycle import move_changeset
from gate.work.ownership import discard_intent
from gate.work.publishing import resolved
from gate.workspace import Workspace


def discard_work(
    workspace: Workspace,
    intent_id: str | None,
    reason: str,
    *,
    agent_id: str | None = None,
    landed_ref: str | None = None,
) -> Intent:
    """In place of an intent, `intent_id` may name a changeset that was sent back."""
    if intent_id and intent_id.startswith("chg_") and landed_ref is None:
        return _give_up(workspace, intent_id, reason, agent_id)
    ledger, intent = workspace.ledger, own_intent(workspace, intent_id, agent_id)
    if landed_ref is None:
        return discard_intent(ledger, intent.id, reason)
    tip, changeset_id = resolved(workspace.repo, landed_ref), newest_changeset_id(ledger, intent.id)
    if changeset_id:
        hint = "Land the work, or discard it without naming a ref."
        require_held(workspace, get_changeset(ledger, changeset_id), landed_ref, tip, hint)
    return discard_intent(ledger, intent.id, reason, landed_commit=tip, content_proven=bool(changeset_id))


def _give_up(workspace: Workspace, changeset_id: str, reason: str, agent_id: str | None) -> Intent:
    """Its agent is usually gone by now, so it takes no owner. The intent goes too, unless it has other work."""
    ledger = workspace.ledger
    bounded("The reason", reason, required=True)
    with ledger.transaction():
        changeset = get_changeset(ledger, changeset_id)
        if agent_id is not None:
            own_intent(workspace, changeset.intent_id, agent_id)
        if not was_sent_back(ledger, changeset.id):
            hint = f"Its owner can discard its intent, {changeset.intent_id}."
            raise GateError("INVALID_TRANSITION", f"{changeset.id} has not been sent back by its target", hint)
        if all(each.id == changeset.id for each in changesets_of_intent(ledger, changeset.intent_id, ACTIVE_CHANGESET)):
            return discard_intent(ledger, changeset.intent_id, reason)
        move_changeset(ledger, changeset.id, "DISCARDED")
        return get_intent(ledger, changeset.intent_id)
