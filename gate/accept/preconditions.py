"""Checks what acceptance needs besides a verdict: no open HIGH conflict, and every dependency accepted."""

from checks.errors import GateError
from checks.hints import resolve_command
from checks.text import count
from gate.accept.policy import Overrides
from gate.ledger.changesets import Changeset, changesets_of_intent
from gate.ledger.conflicts import MAX_LISTED, Conflict, close_conflict, open_conflicts_of, with_parties
from gate.ledger.events import record
from gate.ledger.intents import Intent, get_intent, landed_commit_of, update_intent
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.verify.verdicts import Verification
from gate.work.intents import target_tip
from gate.work.related_intents import RelatedIntents
from gate.workspace import Workspace

_FLAG = "allow_high_conflicts"


def require_preconditions(
    workspace: Workspace,
    changeset: Changeset,
    related: RelatedIntents,
    verification: Verification,
    overrides: Overrides,
) -> list[str]:
    """Return the overrides that were needed, or raise the refusal. Call it in the transaction that accepts."""
    if changeset.status in ACCEPTED_OR_LATER:  # a conflict that arose after acceptance blocks only the newer work
        return [_FLAG] if overrides.reason and changeset.override and _FLAG in changeset.override["flags"] else []
    ledger, intents = workspace.ledger, related.unaccepted
    unresolved = (conflict for intent in intents for conflict in open_conflicts_of(ledger, intent.id))
    high = {conflict.id: conflict for conflict in unresolved if conflict.severity == "HIGH"}
    if high and not overrides.allow_high_conflicts:
        conflicts = with_parties(ledger, list(high.values())[:MAX_LISTED])
        message = f"Not accepted: {count(len(high), 'HIGH conflict')} open"
        hint = _resolution_hint(conflicts[0], intents)
        raise GateError("BLOCKING_CONFLICT", message, hint, verification=verification, conflicts=conflicts)
    _require_dependencies(workspace, related, verification)
    for id in high:
        close_conflict(ledger, id, "OVERRIDDEN", f"{changeset.id} was accepted regardless", overrides.reason or "")
    return [_FLAG] if high else []


def _resolution_hint(conflict: Conflict, intents: list[Intent]) -> str:
    resolve = resolve_command(conflict.id)
    if all(party["agent_id"] != intents[0].agent_id for party in conflict.parties):
        ids = {intent.id for intent in intents}
        party = next(party for party in conflict.parties if party["intent_id"] in ids)
        return (
            f"This commit carries on {party['agent']}'s work. Ask that agent to settle it or, if it is gone, take its "
            f"place: foremerge work adopt {party['intent_id']} --reason TEXT"
        )
    if conflict.target_intent_id is None:
        return resolve.hint("{advice} If it does no harm, put that on record: {line}", advice=conflict.suggestion)
    return resolve.hint("Settle it with the other agent, and put that on record: {line}")


def _require_dependencies(workspace: Workspace, related: RelatedIntents, verification: Verification) -> None:
    """Raise if a dependency is not accepted. Otherwise keep only those that the landing must wait for."""
    ledger, (own, *others) = workspace.ledger, related.unaccepted
    together = {intent.id for intent in related.line}
    inherited = {id: intent for intent in others for id in intent.depends_on if id not in {*together, *own.depends_on}}
    dependents = dict.fromkeys(own.depends_on, own) | inherited
    needed = [id for id in dependents if not landed_by_hand(workspace, id, target_tip(workspace, own.id))]
    if waiting := [id for id in needed if not changesets_of_intent(ledger, id, ACCEPTED_OR_LATER)]:
        first, dependent = get_intent(ledger, waiting[0]), dependents[waiting[0]]
        revise = "foremerge intent revise" if dependent is own else f"foremerge intent revise {dependent.id}"
        hint = f"If this work can do without it, say so: {revise} --drop-dependency {first.id}"
        if first.status != "DISCARDED":
            hint = f"Accept again once {first.agent_name}'s work is accepted, which takes a commit. {hint}"
        who = "it" if dependent is own else f"it contains the work of {dependent.id}, and that"
        message = f"Not accepted: {who} depends on {first.id} ({first.summary[:80]!r}), which is {first.status}"
        raise GateError("UNSATISFIED_DEPENDENCY", message, hint, verification=verification, dependencies=waiting)
    if needed != own.depends_on:
        update_intent(ledger, own.id, depends_on=needed)
        record(ledger, "intent.revised", own.id, depends_on=needed)


def landed_by_hand(workspace: Workspace, intent_id: str, tip: str) -> bool:
    """Whether the intent was discarded as landed outside the queue, in a commit that `tip` contains."""
    commit = landed_commit_of(workspace.ledger, intent_id)
    return bool(commit and workspace.repo.is_ancestor(commit, tip))
