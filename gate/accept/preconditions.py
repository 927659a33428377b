"""What acceptance asks beyond a verdict: no open HIGH conflict, and every dependency accepted."""

from checks.errors import GateError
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
    """Raise the refusal, or return the override that it took. Call it in the transaction that accepts."""
    if changeset.status in ACCEPTED_OR_LATER:  # it was clear then, and what clashes with it now is the latecomer's
        return [_FLAG] if overrides.reason and changeset.override and _FLAG in changeset.override["flags"] else []
    ledger, plans = workspace.ledger, related.unaccepted
    high = {each.id: each for plan in plans for each in open_conflicts_of(ledger, plan.id) if each.severity == "HIGH"}
    if high and not overrides.allow_high_conflicts:
        conflicts = with_parties(ledger, list(high.values())[:MAX_LISTED])
        message = f"Not accepted: {count(len(high), 'HIGH conflict')} open"
        hint = _how_to_settle(conflicts[0], plans)
        raise GateError("BLOCKING_CONFLICT", message, hint, verification=verification, conflicts=conflicts)
    _require_dependencies(workspace, related, verification)
    for id in high:
        close_conflict(ledger, id, "OVERRIDDEN", f"{changeset.id} was accepted regardless", overrides.reason or "")
    return [_FLAG] if high else []


def _how_to_settle(conflict: Conflict, plans: list[Intent]) -> str:
    resolve = f"foremerge conflicts resolve {conflict.id} --resolution TEXT --rationale TEXT"
    if all(party["agent_id"] != plans[0].agent_id for party in conflict.parties):
        party = next(party for party in conflict.parties if any(plan.id == party["intent_id"] for plan in plans))
        return (
            f"This commit carries on {party['agent']}'s work. Ask that agent to settle it or, if it is gone, take its "
            f"place: foremerge work adopt {party['intent_id']} --reason TEXT"
        )
    if conflict.target_intent_id is None:
        return f"{conflict.suggestion} If it does no harm, put that on record: {resolve}"
    return f"Settle it with the other agent, and put that on record: {resolve}"


def _require_dependencies(workspace: Workspace, related: RelatedIntents, verification: Verification) -> None:
    """The accepted intent is left with just the dependencies that its landing must wait for."""
    ledger, (own, *others) = workspace.ledger, related.unaccepted
    together = {plan.id for plan in related.line}
    needers = {id: plan for plan in others for id in plan.depends_on if id not in together}
    needers = dict.fromkeys(own.depends_on, own) | {id: needers[id] for id in needers if id not in own.depends_on}
    needed = [id for id in needers if not _landed_by_hand(workspace, id, own.id)]
    if waiting := [id for id in needed if not changesets_of_intent(ledger, id, ACCEPTED_OR_LATER)]:
        first, needer = get_intent(ledger, waiting[0]), needers[waiting[0]]
        revise = "foremerge intent revise" if needer is own else f"foremerge intent revise {needer.id}"
        hint = f"If this work can do without it, say so: {revise} --drop-dependency {first.id}"
        if first.status != "DISCARDED":
            hint = f"Accept again once {first.agent_name}'s work is accepted, which takes a commit. {hint}"
        who = "it" if needer is own else f"it holds the work of {needer.id}, and that"
        message = f"Not accepted: {who} depends on {first.id} ({first.summary[:80]!r}), which is {first.status}"
        raise GateError("UNSATISFIED_DEPENDENCY", message, hint, verification=verification, dependencies=waiting)
    if needed != own.depends_on:
        update_intent(ledger, own.id, depends_on=needed)
        record(ledger, "intent.revised", own.id, depends_on=needed)


def _landed_by_hand(workspace: Workspace, dependency_id: str, intent_id: str) -> bool:
    """Whether it was discarded because its content is in the branch that this intent is for."""
    repo, commit = workspace.repo, landed_commit_of(workspace.ledger, dependency_id)
    return bool(commit and repo.is_ancestor(commit, target_tip(workspace, intent_id)))
