"""Publishing a plan, changing it, and trying one out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.detection import compare, refresh
from gate.conflicts.observations import load_observation
from gate.conflicts.resolution import conflicts_from, is_settled, open_rows, stored_as
from gate.conflicts.scopes import Scope, checked_scopes
from gate.ledger.events import last_seq, record
from gate.ledger.store import Ledger, new_id, timestamp
from gate.work.agents import get_agent
from gate.work.callers import acting_agent, named_intent, own_intent, require_live, workspace_for
from gate.work.inputs import document, few, optional
from gate.work.intents import intent_here, place_intent, task_of
from gate.work.lifecycle import UNACCEPTED
from gate.work.records import MAX_LISTED, Conflict, DetectedConflict, Intent, get_intent, load_intents, party
from gate.workspace import Workspace

POLICY = "Findings never block work. Acceptance needs each HIGH one to be resolved, which either party can do."


@dataclass
class RelatedWork:
    intent_id: str
    agent_id: str
    agent: str
    summary: str
    status: str
    asserted: bool = False
    """A HIGH finding ties it to this intent."""
    overlap: list[str] = field(default_factory=list)
    """Its scopes that meet this intent's."""


@dataclass
class Published:
    intent: Intent
    conflicts: list[Conflict]
    related_work: list[RelatedWork]
    assessment_required: bool
    next: str
    warnings: list[str]


@dataclass
class ConflictReport:
    conflicts: list[Conflict]
    checked_intents: int
    blocking: bool
    policy: str
    ephemeral: bool
    """The plan was only tried out, and these findings are not stored."""
    as_of_event: int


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
    """Open an intent, or fill in the one that was inferred for this worktree, which keeps its id and its history.

    `target` is a task's parent branch. A task's intent counts as inferred, so that its agent's own plan joins it.
    """
    ledger = workspace.ledger
    bounded("The summary", summary, required=True)
    plan: dict[str, Any] = {
        "rationale": optional("The rationale", rationale),
        "metadata": document("The metadata", metadata),
    }
    agent = get_agent(ledger, agent_id) if agent_id is not None else None
    site = workspace_for(workspace, agent.worktree if agent else None, worktree)
    scopes, task = checked_scopes(scopes, site.repo.root), optional("The task", task)
    head = None if site.repo.bare or (agent and not agent.worktree and not worktree) else site.repo.head()
    with ledger.transaction():
        earlier_id = intent_here(site, head) if head else None
        earlier = get_intent(ledger, earlier_id) if earlier_id else None
        owner = agent.id if agent else acting_agent(site, None).id
        id, now, warnings = new_id("int"), timestamp(), []
        if earlier and earlier.inferred and earlier.status in UNACCEPTED:
            id, task, depends_on = earlier.id, task or earlier.task, [*earlier.depends_on, *depends_on]
            restated = {scope.name.lower() for scope in scopes}
            scopes = few("scopes", [*(each for each in earlier.scopes if each.name.lower() not in restated), *scopes])
        else:
            ledger.insert("intents", id=id, summary=summary, status="INTENT", created_at=now, updated_at=now)
            if earlier and earlier.agent_id == owner and earlier.status in UNACCEPTED:
                warnings.append(
                    f"{earlier.id} is live here too, and new commits now count as {id}'s. "
                    f"If this plan replaces it, run `foremerge work discard {earlier.id} --reason replaced`."
                )
        plan |= task_of(task or (head and head.branch) or summary[:200])
        plan |= {"agent_id": owner, "inferred": target is not None}
        if bound_for := target or (earlier and earlier.target):
            plan["target"] = bound_for
        if head:
            place_intent(ledger, id, site.repo, head.branch)
        _write(workspace, "intent.published", id, summary=summary, scopes=scopes, depends_on=depends_on, **plan)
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
        dropped = {ledger.find("intents", "int", id)["id"] for id in few("dependencies", drop_dependencies)}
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


def check_conflicts(
    workspace: Workspace,
    *,
    intent_id: str | None = None,
    intent: str | None = None,
    scopes: Sequence[Scope] = (),
    agent_id: str | None = None,
) -> ConflictReport:
    """An intent's open conflicts or, storing nothing, those that the summary `intent` and `scopes` would have."""
    ledger = workspace.ledger
    if intent_id is not None and intent is not None:
        raise GateError("INVALID_INPUT", "Give an intent's id or the text of a plan, not both")
    ephemeral = intent is not None or bool(scopes)
    if intent_id is None and ephemeral:
        plan = _imagined(workspace, intent or "", agent_id)
    else:
        plan = named_intent(workspace, intent_id, agent_id)
    if ephemeral:
        plan.scopes = checked_scopes(scopes, workspace.repo.root) or plan.scopes
    clashes, compared = compare(workspace, plan, None if ephemeral else load_observation(ledger, plan.id))
    if ephemeral:
        clashes.sort(key=lambda clash: (clash.severity, -clash.score))
        conflicts = [_unstored(ledger, plan, clash) for clash in clashes[:MAX_LISTED]]
    else:
        conflicts = conflicts_from(ledger, open_rows(ledger, plan.id)[:MAX_LISTED])
    blocking = any(conflict.severity == "HIGH" and conflict.status != "RESOLVED" for conflict in conflicts)
    return ConflictReport(conflicts, compared, blocking, POLICY, ephemeral, last_seq(ledger))


def _imagined(workspace: Workspace, summary: str, agent_id: str | None) -> Intent:
    """A plan as it would be published from here, so that the caller's own intent is not held against it."""
    ledger, now = workspace.ledger, timestamp()
    plan = Intent(new_id("eph"), "", "this agent", "", "", bounded("The intent", summary), "INTENT", now, now)
    if agent_id is not None:
        agent = get_agent(ledger, agent_id)
        plan.agent_id, plan.agent_name = agent.id, agent.name
    try:
        own = named_intent(workspace, None, agent_id)
    except GateError:
        return plan
    # In the primary checkout, where many agents may declare, a caller that gives no id could be any of them.
    if agent_id is not None or workspace.repo.git_dir != workspace.repo.common_dir:
        plan.agent_id, plan.agent_name, plan.worktree, plan.branch = (
            own.agent_id,
            own.agent_name,
            own.worktree,
            own.branch,
        )
    return plan


def _unstored(ledger: Ledger, plan: Intent, clash: DetectedConflict) -> Conflict:
    found = {name: value for name, value in clash._asdict().items() if name not in ("other", "causes", "expires_at")}
    known = stored_as(ledger, plan.id, clash)
    settled = bool(known and is_settled(known, clash))
    return Conflict(
        id=new_id("eph"),
        source_intent_id=plan.id,
        target_intent_id=clash.other.id if clash.other else None,
        parties=[party(each) for each in (plan, clash.other) if each],
        status="RESOLVED" if settled else "OPEN",
        previously_settled=settled,
        detected_at=timestamp(),
        **found,
    )


def _write(workspace: Workspace, event: str, id: str, /, **plan: Any) -> None:
    ledger = workspace.ledger
    plan["depends_on"] = _dependencies(ledger, id, plan["depends_on"])
    ledger.update("intents", id, updated_at=timestamp(), **plan)
    record(ledger, event, id, **plan)
    refresh(workspace, id)


def _dependencies(ledger: Ledger, id: str, named: Sequence[str]) -> list[str]:
    """Their full ids. A cycle could never be accepted, so it is refused."""
    direct = list(dict.fromkeys(ledger.find("intents", "int", each)["id"] for each in few("dependencies", named)))
    routes = {each: [id, each] for each in direct}
    waiting = list(direct)
    while waiting and id not in routes:
        step = waiting.pop()
        for further in ledger.find("intents", "int", step)["depends_on"]:
            if further not in routes:
                routes[further] = [*routes[step], further]
                waiting.append(further)
    if id in routes:
        raise GateError("INVALID_INPUT", f"The dependencies would form a cycle: {' > '.join(routes[id])}")
    return direct


def _published(ledger: Ledger, id: str, warnings: list[str]) -> Published:
    intent, rows = get_intent(ledger, id), open_rows(ledger, id)[:MAX_LISTED]
    related = {
        other.id: RelatedWork(other.id, other.agent_id, other.agent_name, other.summary[:500], other.status)
        for other in load_intents(ledger, [row["other"] for row in rows])
    }
    for row in rows:
        if work := related.get(row["other"]):
            work.asserted |= row["severity"] == "HIGH"
            sides = (side for overlap in row["evidence"].get("overlaps", ()) for side in overlap["sides"])
            met = {f"{side['scope']}={side['operation']}" for side in sides if side["intent_id"] == work.intent_id}
            work.overlap = sorted({*work.overlap, *met})
    if unstated := [scope.name for scope in intent.scopes if scope.inferred]:
        warnings.append(f"{unstated[0]} has no =OPERATION, so it is read as modify and gives no HIGH finding.")
    if not intent.scopes:
        warnings.append("With no scope, only the summary is compared until there is a commit.")
    step = "Do the work, commit, and run `foremerge verify`."
    if any(work.asserted for work in related.values()):
        step = (
            "Agree on a way forward before you edit (`foremerge coordinate send`), then `foremerge conflicts resolve`."
        )
    elif related:
        step = "Read the related work, and record how it bears on yours with `foremerge assess record`."
    ranked = sorted(related.values(), key=lambda work: not work.asserted)
    return Published(intent, conflicts_from(ledger, rows), ranked, bool(related), step, warnings)
