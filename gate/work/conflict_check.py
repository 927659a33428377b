"""`conflicts check`: report an intent's conflicts, or preview those of an intent that is not published."""

from collections.abc import Sequence
from dataclasses import dataclass

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.detection import compare
from gate.conflicts.observations import load_observation
from gate.conflicts.recording import is_settled
from gate.conflicts.rules import DetectedConflict
from gate.conflicts.scopes import checked_scopes
from gate.ledger.agents import get_agent
from gate.ledger.conflicts import MAX_LISTED, Conflict, conflict_between, open_conflicts_of, with_parties
from gate.ledger.events import last_seq
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger, new_id, timestamp
from gate.work.callers import named_intent
from gate.workspace import Workspace

POLICY = "Findings never block work. Acceptance needs each HIGH one to be resolved, which either party can do."


@dataclass
class ConflictReport:
    conflicts: list[Conflict]
    checked_intents: int
    blocking: bool
    policy: str
    ephemeral: bool
    """The plan was only tried out, and these findings are not stored."""
    as_of_event: int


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
        conflicts = with_parties(ledger, open_conflicts_of(ledger, plan.id)[:MAX_LISTED])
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
        plan.agent_id, plan.agent_name = own.agent_id, own.agent_name
        plan.worktree, plan.branch = own.worktree, own.branch
    return plan


def _unstored(ledger: Ledger, plan: Intent, clash: DetectedConflict) -> Conflict:
    found = {name: value for name, value in clash._asdict().items() if name not in ("other", "causes", "expires_at")}
    known = conflict_between(ledger, clash.kind, plan.id, clash.other_id)
    settled = bool(known and is_settled(known, clash))
    return Conflict(
        id=new_id("eph"),
        source_intent_id=plan.id,
        target_intent_id=clash.other_id,
        parties=[
            {"intent_id": each.id, "agent_id": each.agent_id, "agent": each.agent_name}
            for each in (plan, clash.other)
            if each
        ],
        status="RESOLVED" if settled else "OPEN",
        previously_settled=settled,
        detected_at=timestamp(),
        **found,
    )
