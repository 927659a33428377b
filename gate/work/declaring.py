"""Publish and revise intents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checks.errors import GateError
from checks.hints import VERIFY, Command
from checks.text import bounded
from gate.conflicts.detection import refresh
from gate.conflicts.scopes import checked_scopes
from gate.inputs import document, few, optional
from gate.ledger import agents, events, intents, statuses
from gate.ledger.conflicts import MAX_LISTED, Conflict, open_conflicts_of, with_parties
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger, timestamp
from gate.work.callers import acting_agent, own_intent, require_live, workspace_for
from gate.work.intents import assign_intent, intent_here, task_of
from gate.workspace import Workspace


@dataclass
class RelatedWork:
    intent_id: str
    agent_id: str
    agent: str
    summary: str
    status: str
    asserted: bool = False
    """Whether it has a HIGH conflict with the published intent."""
    overlap: list[str] = field(default_factory=list)
    """Its scopes that overlap the published intent's."""


@dataclass
class Published:
    intent: Intent
    conflicts: list[Conflict]
    related_work: list[RelatedWork]
    assessment_required: bool
    next: str
    warnings: list[str]


def publish_intent(
    workspace: Workspace,
    summary: str,
    scopes: Sequence[Scope] = (),
    *,
    agent_id: str | None = None,
    task: str | None = None,
    rationale: str | None = None,
    depends_on: Sequence[str] = (),
    metadata: dict[str, Any] | None = None,
    worktree: str | Path | None = None,
    target: str | None = None,
) -> Published:
    """Create an intent, or fill in the one that was inferred for this worktree, which keeps its id and history.

    `target` is a task's parent branch. A task's intent counts as inferred, so that its agent can fill it in later.
    """
    ledger = workspace.ledger
    bounded("The summary", summary, required=True)
    columns: dict[str, Any] = {"rationale": optional("The rationale", rationale)}
    columns["metadata"] = document("The metadata", metadata)
    agent = agents.get_agent(ledger, agent_id) if agent_id is not None else None
    there = workspace_for(workspace, agent.worktree if agent else None, worktree)
    scopes, task = checked_scopes(scopes, there.repo.root), optional("The task", task)
    has_no_worktree = there.repo.bare or (agent and not agent.worktree and not worktree)
    head = None if has_no_worktree else there.repo.head()
    with ledger.transaction():
        earlier_id = intent_here(there, head) if head else None
        earlier = intents.get_intent(ledger, earlier_id) if earlier_id else None
        owner = agent.id if agent else acting_agent(there, None).id
        warnings: list[str] = []
        if earlier and earlier.inferred and earlier.status in statuses.UNACCEPTED:
            id, task, depends_on = earlier.id, task or earlier.task, [*earlier.depends_on, *depends_on]
            restated = {scope.name.lower() for scope in scopes}
            scopes = few("scopes", [*(each for each in earlier.scopes if each.name.lower() not in restated), *scopes])
        else:
            id = intents.insert_intent(ledger, summary=summary, status="INTENT")
            if earlier and earlier.agent_id == owner and earlier.status in statuses.UNACCEPTED:
                warning = (
                    "{old} is also live here, and new commits now belong to {new}. If this intent replaces it, {run}."
                )
                discard = Command("work discard", earlier.id, reason="replaced")
                warnings.append(discard.hint(warning, old=earlier.id, new=id))
        columns |= task_of(task or (head and head.branch) or summary[:200])
        columns |= {"agent_id": owner, "inferred": target is not None}
        if target_branch := target or (earlier and earlier.target):
            columns["target"] = target_branch
        if head:
            assign_intent(ledger, id, there.repo, head.branch)
        _write(workspace, "intent.published", id, summary=summary, scopes=scopes, depends_on=depends_on, **columns)
        return _published(ledger, id, warnings)


def revise_intent(
    workspace: Workspace,
    intent_id: str | None = None,
    *,
    agent_id: str | None = None,
    summary: str | None = None,
    scopes: Sequence[Scope] | None = None,
    depends_on: Sequence[str] = (),
    drop_dependencies: Sequence[str] = (),
) -> Published:
    """Replace the summary or the scopes, and add or drop dependencies. Conflicts whose cause is gone are dismissed."""
    ledger = workspace.ledger
    with ledger.transaction():
        intent = own_intent(workspace, intent_id, agent_id)
        require_live(intent, "revised")
        dropped = {intents.full_intent_id(ledger, id) for id in few("dependencies", drop_dependencies)}
        root = Path(intent.worktree or workspace.repo.root)
        _write(
            workspace,
            "intent.revised",
            intent.id,
            summary=intent.summary if summary is None else bounded("The summary", summary, required=True),
            scopes=intent.scopes if scopes is None else checked_scopes(scopes, root),
            depends_on=[*(id for id in intent.depends_on if id not in dropped), *depends_on],
            inferred=intent.inferred and summary is None,
        )
        return _published(ledger, intent.id, [])


def _write(workspace: Workspace, event: str, id: str, /, **columns: Any) -> None:
    """Save an intent's columns, record the event, and update its conflicts."""
    ledger = workspace.ledger
    columns["depends_on"] = _dependencies(ledger, id, columns["depends_on"])
    intents.update_intent(ledger, id, updated_at=timestamp(), **columns)
    events.record(ledger, event, id, **columns)
    refresh(workspace, id)


def _dependencies(ledger: Ledger, id: str, named: Sequence[str]) -> list[str]:
    """Return the full ids of the dependencies. Raise if they form a cycle, which could never be accepted."""
    direct = list(dict.fromkeys(intents.full_intent_id(ledger, each) for each in few("dependencies", named)))
    routes = {each: [id, each] for each in direct}
    waiting = list(direct)
    while waiting and id not in routes:
        step = waiting.pop()
        for further in intents.find_intent(ledger, step).depends_on:
            if further not in routes:
                routes[further] = [*routes[step], further]
                waiting.append(further)
    if id in routes:
        raise GateError("INVALID_INPUT", f"The dependencies would form a cycle: {' > '.join(routes[id])}")
    return direct


def _published(ledger: Ledger, id: str, warnings: list[str]) -> Published:
    intent, conflicts = intents.get_intent(ledger, id), open_conflicts_of(ledger, id)[:MAX_LISTED]
    related = {
        other.id: RelatedWork(other.id, other.agent_id, other.agent_name, other.summary[:500], other.status)
        for other in intents.load_intents(ledger, [conflict.other_than(id) or "" for conflict in conflicts])
    }
    for conflict in conflicts:
        if work := related.get(conflict.other_than(id) or ""):
            work.asserted |= conflict.severity == "HIGH"
            sides = (side for overlap in conflict.evidence.get("overlaps", ()) for side in overlap["sides"])
            matched = {f"{side['scope']}={side['operation']}" for side in sides if side["intent_id"] == work.intent_id}
            work.overlap = sorted({*work.overlap, *matched})
    if unstated := [scope.name for scope in intent.scopes if scope.inferred]:
        warnings.append(f"{unstated[0]} has no =OPERATION, so it is read as modify and causes no HIGH conflict.")
    if not intent.scopes:
        warnings.append("With no scope, only the summary is compared until there is a commit.")
    step = VERIFY.hint("Do the work, commit, and {run}.")
    if any(work.asserted for work in related.values()):
        send, resolve = Command("coordinate send"), Command("conflicts resolve").hint("{command}")
        step = send.hint("Agree on a way forward before you edit ({command}), then {resolve}.", resolve=resolve)
    elif related:
        step = Command("assess record").hint("Read the related work, and record how it affects yours with {command}.")
    ranked = sorted(related.values(), key=lambda work: not work.asserted)
    return Published(intent, with_parties(ledger, conflicts), ranked, bool(related), step, warnings)
