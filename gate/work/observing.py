"""Record what a changeset's diff does, and update its intent's conflicts."""

from gate.conflicts.detection import compare, refresh
from gate.conflicts.observations import load_observation, observation_of, save_observation
from gate.conflicts.observed_rules import Observer
from gate.ledger.changesets import get_changeset
from gate.ledger.events import record
from gate.ledger.intents import Intent, find_intent, live_intents_in
from gate.ledger.observations import delete_observation
from gate.ledger.statuses import UNACCEPTED
from gate.work.intents import target_tip
from gate.work.related_intents import related_intents
from gate.workspace import Workspace


def observe(workspace: Workspace, intent_id: str, changeset_id: str, base: str, tip: str) -> None:
    """Analyze a changeset's diff, and compare it with all other live work and with its target's new commits."""
    ledger, observer = workspace.ledger, Observer(workspace)
    target, seen = target_tip(workspace, intent_id), load_observation(ledger, intent_id)
    is_new = seen is None or seen.changeset_id != changeset_id
    if seen is None or is_new:
        seen = observation_of(changeset_id, base, tip, observer.changes(base, tip))
    intent = find_intent(ledger, intent_id)
    if seen.taken or seen.used:
        compare(workspace, intent, seen, observer=observer)  # cache the slow part before locking the ledger
    with ledger.transaction():
        if get_changeset(ledger, changeset_id).status == "SUPERSEDED":
            return
        if is_new:
            _forget_earlier_work(workspace, intent, changeset_id)
            record(ledger, "changeset.observed", changeset_id, scopes=len(seen.edits))
        save_observation(ledger, intent_id, seen, target)
        refresh(workspace, intent_id, observer)


def _forget_earlier_work(workspace: Workspace, intent: Intent, changeset_id: str) -> None:
    """Delete the observations of this worktree's earlier intents, whose work this changeset now contains."""
    in_worktree = live_intents_in(workspace.ledger, intent.worktree, 2)
    # This test saves most commits the Git calls of `related_intents`.
    if any(each.id != intent.id and each.status in UNACCEPTED for each in in_worktree):
        for earlier in related_intents(workspace, changeset_id).unaccepted[1:]:
            if earlier.worktree == intent.worktree:
                forget(workspace, earlier.id)


def forget(workspace: Workspace, intent_id: str) -> None:
    """Delete an intent's observation, because the observed commits are no longer its work."""
    ledger = workspace.ledger
    with ledger.transaction():
        if seen := load_observation(ledger, intent_id):
            delete_observation(ledger, intent_id)
            record(ledger, "changeset.withdrawn", seen.changeset_id)
            refresh(workspace, intent_id)
