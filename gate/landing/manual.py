"""`work discard` and `changeset commit`: close work by hand. A claim that it has landed must be proven."""

from checks.errors import GateError
from checks.hints import Command
from checks.text import bounded, format_list
from gate.landing import outcomes, routes
from gate.landing.proof.delivery import base_of, changeset_status
from gate.ledger.changesets import Changeset, changesets_of_intent, get_changeset, newest_changeset_id
from gate.ledger.intents import Intent, get_intent
from gate.ledger.landings import Route, last_landing
from gate.ledger.statuses import ACTIVE_CHANGESET, LANDED
from gate.work import callers, lifecycle, ownership, publishing
from gate.work.base import known_tips
from gate.workspace import Workspace


def discard_work(
    workspace: Workspace,
    intent_id: str | None,
    reason: str,
    *,
    agent_id: str | None = None,
    landed_ref: str | None = None,
) -> Intent:
    """Discard an intent. `intent_id` may instead name a changeset that its target dropped."""
    if intent_id and intent_id.startswith("chg_") and landed_ref is None:
        return _discard_dropped(workspace, intent_id, reason, agent_id)
    ledger, intent = workspace.ledger, callers.own_intent(workspace, intent_id, agent_id)
    if landed_ref is None:
        return ownership.discard_intent(ledger, intent.id, reason)
    tip, changeset_id = publishing.resolved(workspace.repo, landed_ref), newest_changeset_id(ledger, intent.id)
    if changeset_id:
        hint = "Land the work, or discard it without naming a ref."
        require_landed(workspace, get_changeset(ledger, changeset_id), landed_ref, tip, hint)
    return ownership.discard_intent(ledger, intent.id, reason, landed_commit=tip, content_proven=bool(changeset_id))


def _discard_dropped(workspace: Workspace, changeset_id: str, reason: str, agent_id: str | None) -> Intent:
    """Discard a dropped changeset, and its intent if that has no other work. Its owner may be gone."""
    ledger = workspace.ledger
    bounded("The reason", reason, required=True)
    with ledger.transaction():
        changeset = get_changeset(ledger, changeset_id)
        if agent_id is not None:
            callers.own_intent(workspace, changeset.intent_id, agent_id)
        if not outcomes.was_dropped_by_target(ledger, changeset.id):
            hint = f"Its owner can discard its intent, {changeset.intent_id}."
            raise GateError("INVALID_TRANSITION", f"{changeset.id} has not been dropped by its target", hint)
        if all(each.id == changeset.id for each in changesets_of_intent(ledger, changeset.intent_id, ACTIVE_CHANGESET)):
            return ownership.discard_intent(ledger, changeset.intent_id, reason)
        lifecycle.move_changeset(ledger, changeset.id, "DISCARDED")
        return get_intent(ledger, changeset.intent_id)


def record_commit(workspace: Workspace, changeset_id: str, git_ref: str) -> Changeset:
    """Mark the changeset COMMITTED. Only a fetch, by `land` or `reconcile`, can make it DELIVERED."""
    ledger = workspace.ledger
    changeset = _accepted(workspace, changeset_id)
    tip = publishing.resolved(workspace.repo, git_ref)
    hint = Command("land", changeset.id).hint("Land it: {line}")
    require_landed(workspace, changeset, git_ref, tip, hint)
    # Any other branch may be a copy of the work or stacked on it, and finding it there proves nothing.
    landed = last_landing(ledger, changeset.id, "landed") if changeset.status in LANDED else None
    route = Route(landed.target if landed else routes.target_of(workspace, changeset))
    latest = next((each for each in known_tips(workspace, route.target) if workspace.repo.is_ancestor(tip, each)), None)
    if latest is None:
        raise GateError("TARGET_DIVERGED", f"{git_ref} is not in {route}, the target of {changeset.id}", hint)
    require_landed(workspace, changeset, route.target, latest, hint)
    with ledger.transaction():
        changeset = _accepted(workspace, changeset.id)
        if changeset.status not in LANDED:
            outcomes.succeed(ledger, outcomes.begin(ledger, changeset, route, base=base_of(ledger, changeset)), tip)
    return get_changeset(ledger, changeset.id)


def require_landed(workspace: Workspace, changeset: Changeset, git_ref: str, tip: str, hint: str) -> None:
    """Raise unless the changeset has landed in `tip`, which the caller named `git_ref`."""
    status = changeset_status(workspace, changeset, tip, landed=changeset.status in LANDED)
    if not status.counts:
        message = f"{git_ref} does not contain what {changeset.id} changed in {format_list(status.paths) or 'the tree'}"
        raise GateError("TARGET_DIVERGED", message, hint, content=status.content, paths=status.paths)


def _accepted(workspace: Workspace, id: str) -> Changeset:
    changeset = get_changeset(workspace.ledger, id)
    if changeset.status not in ("ACCEPTED", *LANDED):
        hint = "Run `foremerge reconcile`." if changeset.status == "INTEGRATING" else "Accept it first."
        raise GateError("INVALID_TRANSITION", f"{changeset.id} is {changeset.status}, not ACCEPTED", hint)
    return changeset
