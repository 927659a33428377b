"""`work query` and `work watch`: find work, and follow its events."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from gate.conflicts.observations import load_observation, scope_of
from gate.conflicts.scopes import checked_scopes, overlaps
from gate.conflicts.search_terms import overlap_candidates
from gate.inputs import one_of
from gate.ledger import agents, intents, statuses
from gate.ledger.changesets import newest_changeset_id
from gate.ledger.claims import Claim, live_claims
from gate.ledger.events import Event, last_seq, list_events
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger
from gate.work.claims import claims_overlapping
from gate.workspace import Workspace


@dataclass
class Work:
    intent: intents.Intent
    agent: agents.Agent
    claims: list[Claim]
    latest_changeset_id: str | None
    open_conflicts: int


def query_work(
    workspace: Workspace,
    *,
    agent_id: str | None = None,
    status: str | None = None,
    scope: Scope | None = None,
    limit: int = 50,
) -> list[Work]:
    """Return intents, newest first. `scope` selects live work that declares, claims or changes an overlapping scope."""
    ledger = workspace.ledger
    agent_id = agents.get_agent(ledger, agent_id).id if agent_id is not None else None
    wanted = one_of("status", status, statuses.STATUSES) if status is not None else None
    ids = _on_scope(workspace, scope) if scope else None
    return [_work(ledger, id) for id in intents.search_intents(ledger, agent_id, wanted, ids, limit)]


def _on_scope(workspace: Workspace, scope: Scope) -> list[str]:
    ledger, wanted = workspace.ledger, checked_scopes([scope], workspace.repo.root)
    near = intents.load_intents(ledger, overlap_candidates(ledger, wanted, every=True))
    found = []
    for intent in near:
        seen = load_observation(ledger, intent.id)
        if any(overlaps(wanted, [*intent.scopes, *map(scope_of, seen.edits if seen else ())])):
            found.append(intent.id)
    return found + [claim.intent_id for claim in claims_overlapping(ledger, wanted)]


def _work(ledger: Ledger, intent_id: str) -> Work:
    intent = intents.get_intent(ledger, intent_id)
    agent, claims = agents.get_agent(ledger, intent.agent_id), live_claims(ledger, intent_id)
    return Work(intent, agent, claims, newest_changeset_id(ledger, intent_id), (intent.open_conflicts or {})["count"])


def watch_events(workspace: Workspace, after_seq: int | None = None, interval: float = 0.25) -> Iterator[Event]:
    """Yield each event as it is recorded, forever. Start from now, unless `after_seq` is given."""
    after = last_seq(workspace.ledger) if after_seq is None else after_seq
    while True:
        workspace.progress.checkpoint()
        events = list_events(workspace.ledger, after)
        yield from events
        if events:
            after = events[-1].seq
        else:
            time.sleep(interval)
