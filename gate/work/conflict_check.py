"""`conflicts check`: report an intent's conflicts, or preview those of an intent that is not published."""

from collections.abc import Sequence
from dataclasses import dataclass

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.detection import compare, is_settled
from gate.conflicts.observations import load_observation
from gate.conflicts.rules import DetectedConflict
from gate.conflicts.scopes import checked_scopes
from gate.ledger import agents, events
from gate.ledger.conflicts import MAX_LISTED, Conflict, conflict_between, open_conflicts_of, with_parties
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger, new_id, timestamp
from gate.work.callers import named_intent
from gate.workspace import Workspace

POLICY = "Conflicts never block editing. Each HIGH one must be resolved before acceptance, by either party."


@dataclass
class ConflictReport:
    conflicts: list[Conflict]
    checked_intents: int
    blocking: bool
    policy: str
    ephemeral: bool
    """Whether this is a preview, whose conflicts are not stored."""
    as_of_event: int


def check_conflicts(
    workspace: Workspace,
    *,
    intent_id: str | None = None,
    intent: str | None = None,
    scopes: Sequence[Scope] = (),
    agent_id: str | None = None,
) -> ConflictReport:
    """Return an intent's open conflicts. Given a summary (`intent`) or `scopes`, preview theirs and store nothing."""
    ledger = workspace.ledger
    if intent_id is not None and intent is not None:
        raise GateError("INVALID_INPUT", "Give an intent's id or a summary, not both")
    ephemeral = intent is not None or bool(scopes)
    if intent_id is None and ephemeral:
        subject = _preview_intent(workspace, intent or "", agent_id)
    else:
        subject = named_intent(workspace, intent_id, agent_id)
    if ephemeral:
        subject.scopes = checked_scopes(scopes, workspace.repo.root) or subject.scopes
    seen = None if ephemeral else load_observation(ledger, subject.id)
    detected_conflicts, compared = compare(workspace, subject, seen)
    if ephemeral:
        detected_conflicts.sort(key=lambda detected: (detected.severity, -detected.score))
        conflicts = [_unstored(ledger, subject, detected) for detected in detected_conflicts[:MAX_LISTED]]
    else:
        conflicts = with_parties(ledger, open_conflicts_of(ledger, subject.id)[:MAX_LISTED])
    blocking = any(conflict.severity == "HIGH" and conflict.status != "RESOLVED" for conflict in conflicts)
    return ConflictReport(conflicts, compared, blocking, POLICY, ephemeral, events.last_seq(ledger))


def _preview_intent(workspace: Workspace, summary: str, agent_id: str | None) -> Intent:
    """Build an unsaved intent as if the caller had published it, so that it is not compared with the caller's own."""
    ledger, now = workspace.ledger, timestamp()
    subject = Intent(new_id("eph"), "", "this agent", "", "", bounded("The intent", summary), "INTENT", now, now)
    if agent_id is not None:
        agent = agents.get_agent(ledger, agent_id)
        subject.agent_id, subject.agent_name = agent.id, agent.name
    try:
        own = named_intent(workspace, None, agent_id)
    except GateError:
        return subject
    # In the primary checkout, where many agents may declare, a caller that gives no id could be any of them.
    if agent_id is not None or workspace.repo.git_dir != workspace.repo.common_dir:
        subject.agent_id, subject.agent_name = own.agent_id, own.agent_name
        subject.worktree, subject.branch = own.worktree, own.branch
    return subject


def _unstored(ledger: Ledger, subject: Intent, detected: DetectedConflict) -> Conflict:
    found = {name: value for name, value in detected._asdict().items() if name not in ("other", "causes", "expires_at")}
    known = conflict_between(ledger, detected.kind, subject.id, detected.other_id)
    settled = bool(known and is_settled(known, detected))
    sides = [subject, detected.other] if detected.other else [subject]
    return Conflict(
        id=new_id("eph"),
        source_intent_id=subject.id,
        target_intent_id=detected.other_id,
        parties=[{"intent_id": each.id, "agent_id": each.agent_id, "agent": each.agent_name} for each in sides],
        status="RESOLVED" if settled else "OPEN",
        previously_settled=settled,
        detected_at=timestamp(),
        **found,
    )
