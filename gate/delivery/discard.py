"""`work discard`. To say that the work landed some other way takes the same proof as any delivery."""

from checks.errors import GateError
from checks.text import some
from gate.acceptance.changesets import get_changeset
from gate.acceptance.publishing import resolved
from gate.coordination.callers import own_intent
from gate.coordination.records import Intent, newest_changeset_id
from gate.coordination.work import discard_intent
from gate.delivery.landings import base_of
from gate.delivery.proof import last_held_at, prove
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
        changeset = get_changeset(ledger, changeset_id)
        base = base_of(ledger, changeset)
        proof = prove(workspace, base, changeset.git_ref, tip)
        if proof.content != "present" and not (base and last_held_at(workspace, base, changeset.git_ref, tip)):
            message = f"{landed_ref} does not hold what {changeset.id} changed in {some(proof.paths) or 'the tree'}"
            hint = "Land the work, or discard it without naming a ref."
            raise GateError("TARGET_DIVERGED", message, hint, content=proof.content, paths=proof.paths)
    return discard_intent(ledger, intent.id, reason, landed_commit=tip, content_proven=bool(changeset_id))
