"""Record what a changeset's diff does, and update its intent's conflicts."""

from gate.conflicts.detection import compare, refresh
from gate.conflicts.observations import load_observation, observation_of
from gate.conflicts.observed_rules import Observer
from gate.ledger import changesets, events, intents, statuses
from gate.work.intents import target_tip
from gate.work.related_intents import related_intents
from gate.workspace import Workspace


def observe(workspace: Workspace, changeset: changesets.Changeset) -> None:
    """Analyze a changeset's diff, and compare it with all other live work and with its target's new commits."""
    ledger, observer = workspace.ledger, Observer(workspace)
    intent_id, changeset_id, tip = changeset.intent_id, changeset.id, changeset.git_ref
    target, seen = target_tip(workspace, intent_id), load_observation(ledger, intent_id)
    is_new = seen is None or seen.changeset_id != changeset_id
    if seen is None or is_new:
        # With no base, as in a shallow clone, the diff from the trunk's tip would be full of other people's work.
        base = changeset.base_ref or tip
        seen = observation_of(changeset_id, base, tip, observer.changes(base, tip))
    intent = intents.find_intent(ledger, intent_id)
    if seen.taken or seen.used:
        compare(workspace, intent, seen, observer=observer)  # cache the slow part before locking the ledger
    with ledger.transaction():
        if changesets.get_changeset(ledger, changeset_id).status == "SUPERSEDED":
            return
        if is_new:
            # This changeset now contains the work of the worktree's earlier intents.
            # Testing for one first saves most commits the Git calls of `related_intents`.
            in_worktree = intents.live_intents_in(ledger, intent.worktree, 2)
            if any(each.id != intent.id and each.status in statuses.UNACCEPTED for each in in_worktree):
                for earlier in related_intents(workspace, changeset_id).unaccepted[1:]:
                    if earlier.worktree == intent.worktree:
                        forget(workspace, earlier.id)
            events.record(ledger, "changeset.observed", changeset_id, scopes=len(seen.edits))
        commits = {"changeset_id": changeset_id, "base": seen.base, "tip": seen.tip, "target_tip": target}
        changesets.write_observation(ledger, intent_id, record=[seen.edits, seen.taken, seen.used], **commits)
        refresh(workspace, intent_id, observer)


def forget(workspace: Workspace, intent_id: str) -> None:
    """Delete an intent's observation, because the observed commits are no longer its work."""
    ledger = workspace.ledger
    with ledger.transaction():
        if seen := load_observation(ledger, intent_id):
            changesets.delete_observation(ledger, intent_id)
            events.record(ledger, "changeset.withdrawn", seen.changeset_id)
            refresh(workspace, intent_id)
