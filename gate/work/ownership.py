"""Starting, adopting, discarding, finding and following work."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.detection import refresh
from gate.conflicts.observations import load_observation, scope_of
from gate.conflicts.scopes import Scope, checked_scopes, overlaps
from gate.conflicts.search_index import touching
from gate.ledger.events import Event, last_seq, list_events, record
from gate.ledger.store import Ledger, page_size, timestamp
from gate.work.agents import Agent, get_agent
from gate.work.callers import acting_agent, named_intent, own_intent, require_live, workspace_for
from gate.work.claims import Claim, claims_meeting, live_claims
from gate.work.inputs import one_of
from gate.work.intents import current_intent_id, place_intent
from gate.work.lifecycle import LANDED, STATUSES, move_changeset, move_intent
from gate.work.messages import deliver
from gate.work.records import Intent, get_intent, newest_changeset_id
from gate.work.transitions import release_claims
from gate.workspace import Workspace


@dataclass
class Work:
    intent: Intent
    agent: Agent
    claims: list[Claim]
    latest_changeset_id: str | None
    open_conflicts: int


def start_work(workspace: Workspace, intent_id: str | None = None, *, agent_id: str | None = None) -> Intent:
    """Called from a worktree, it brings along an intent that was published in the primary checkout."""
    ledger = workspace.ledger
    with ledger.transaction():
        intent = own_intent(workspace, intent_id, agent_id)
        if intent.status not in ("INTENT", "CLAIMED", "IN_PROGRESS"):
            raise GateError("INVALID_TRANSITION", f"{intent.id} is {intent.status}, and cannot be started")
        move_intent(ledger, intent.id, "IN_PROGRESS")
        _bring(workspace_for(workspace, intent.worktree), intent)
        return get_intent(ledger, intent.id)


def adopt_work(workspace: Workspace, intent_id: str, reason: str, *, agent_id: str | None = None) -> Intent:
    """Take over another agent's intent. Nobody waits for that agent: its claims end, and it is told."""
    bounded("The reason", reason, required=True)
    ledger = workspace.ledger
    with ledger.transaction():
        intent, agent = named_intent(workspace, intent_id), acting_agent(workspace, agent_id)
        require_live(intent, "adopted")
        if agent.id != intent.agent_id:
            ledger.update("intents", intent.id, agent_id=agent.id, adopted=True, updated_at=timestamp())
            record(ledger, "intent.adopted", intent.id, agent_id=agent.id, before=intent.agent_id, reason=reason)
            release_claims(ledger, intent.id)
            deliver(ledger, agent, intent.agent_id, f"I adopted {intent.id}: {reason}")
            _bring(workspace_for(workspace, agent.worktree), intent)
            refresh(workspace, intent.id)
        return get_intent(ledger, intent.id)


def _bring(workspace: Workspace, intent: Intent) -> None:
    """Move an intent to a linked worktree, unless that has work of its own."""
    repo = workspace.repo
    if repo.git_dir != repo.common_dir:
        branch = repo.head().branch
        if current_intent_id(workspace.ledger, repo.root, branch) in (None, intent.id):
            place_intent(workspace.ledger, intent.id, repo, branch)


def discard_intent(ledger: Ledger, intent_id: str, reason: str, **details: object) -> Intent:
    """Drop an intent and its changesets that have not landed. Its branch, worktree and pins stay as they are."""
    bounded("The reason", reason, required=True)
    with ledger.transaction():
        intent = get_intent(ledger, intent_id)
        if intent.status == "DISCARDED":
            return intent
        require_live(intent, "discarded")
        standing = f"SELECT id FROM changesets WHERE intent_id = ? AND status NOT IN {(*LANDED, 'SUPERSEDED')}"
        move_intent(ledger, intent.id, "DISCARDED", reason=reason, **details)
        ledger.update("intents", intent.id, landed_commit=details.get("landed_commit"))
        for changeset in ledger.rows(standing, intent.id):
            move_changeset(ledger, changeset["id"], "DISCARDED")
        return get_intent(ledger, intent.id)


def query_work(
    workspace: Workspace,
    *,
    agent_id: str | None = None,
    status: str | None = None,
    scope: Scope | None = None,
    limit: int = 50,
) -> list[Work]:
    """The newest first. A `scope` finds the live work that declares, claims or has changed something that meets it."""
    ledger = workspace.ledger
    filters = {
        "agent_id = ?": get_agent(ledger, agent_id).id if agent_id is not None else None,
        "status = ?": one_of("status", status, STATUSES) if status is not None else None,
        "id IN (SELECT value FROM json_each(?))": _on_scope(workspace, scope) if scope else None,
    }
    used = {condition: value for condition, value in filters.items() if value is not None}
    query = f"SELECT id FROM intents WHERE {' AND '.join(used) or 'TRUE'} ORDER BY seq DESC LIMIT ?"
    return [_work(ledger, row["id"]) for row in ledger.rows(query, *used.values(), page_size(limit))]


def _on_scope(workspace: Workspace, scope: Scope) -> list[str]:
    ledger, wanted = workspace.ledger, checked_scopes([scope], workspace.repo.root)
    near = (get_intent(ledger, id) for id in touching(ledger, wanted, every=True))
    found = [intent.id for intent in near if any(overlaps(wanted, _scopes(ledger, intent)))]
    return found + [claim.intent_id for claim in claims_meeting(ledger, wanted)]


def _scopes(ledger: Ledger, intent: Intent) -> list[Scope]:
    seen = load_observation(ledger, intent.id)
    return [*intent.scopes, *map(scope_of, seen.edits if seen else ())]


def _work(ledger: Ledger, intent_id: str) -> Work:
    intent = get_intent(ledger, intent_id)
    agent, claims = get_agent(ledger, intent.agent_id), live_claims(ledger, intent_id)
    return Work(intent, agent, claims, newest_changeset_id(ledger, intent_id), (intent.open_conflicts or {})["count"])


def watch_events(workspace: Workspace, after_seq: int | None = None, interval: float = 0.25) -> Iterator[Event]:
    """Each event as it is recorded, without end. It starts from now, unless `after_seq` is given."""
    after = last_seq(workspace.ledger) if after_seq is None else after_seq
    while True:
        workspace.progress.checkpoint()
        events = list_events(workspace.ledger, after)
        yield from events
        if events:
            after = events[-1].seq
        else:
            time.sleep(interval)
