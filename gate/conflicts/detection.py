"""Holds one intent against the others that it may touch."""

from collections.abc import Iterable
from typing import NamedTuple

from gate.conflicts.observations import Observation, load_observation, observation_of, save_observation, scope_of
from gate.conflicts.observed_rules import Observer, Party
from gate.conflicts.resolution import close, open_rows, settled_causes, store_conflicts
from gate.conflicts.rules import are_one_work, declared_meetings, duplicate_work, scope_clashes
from gate.conflicts.search_index import holding, touching, worded_alike
from gate.ledger.events import record
from gate.work.intents import target_tip
from gate.work.lifecycle import LIVE, UNACCEPTED
from gate.work.records import DetectedConflict, Intent, load_intents
from gate.work.related_intents import related_intents
from gate.work.transitions import enter
from gate.workspace import Workspace


class Comparison(NamedTuple):
    clashes: list[DetectedConflict]
    compared: int


def compare(
    workspace: Workspace,
    intent: Intent,
    seen: Observation | None = None,
    also: Iterable[str] = (),
    observer: Observer | None = None,
) -> Comparison:
    """Stores nothing. `also` names intents to compare it with, whether or not they are live."""
    ledger, observer, ours = workspace.ledger, observer or Observer(workspace), Party(intent, seen)
    candidates = {*also, *touching(ledger, intent.scopes, map(scope_of, seen.edits if seen else ()))}
    if not intent.inferred:
        candidates.update(worded_alike(ledger, intent.summary))
    if seen:
        candidates.update(holding(ledger, [*(f"U{name}" for name in seen.taken), *(f"G{name}" for name in seen.used)]))
    others = [other for other in load_intents(ledger, list(candidates)) if not are_one_work(intent, other)]
    clashes = list(observer.drift(ours))
    for other in others:
        theirs = Party(other, load_observation(ledger, other.id))
        declared = declared_meetings(intent, other)
        observed = [*observer.meetings(ours, theirs), *observer.meetings(theirs, ours)]
        clashes += duplicate_work(intent, other, declared)
        clashes += scope_clashes(other, declared + observed)
        clashes += observer.in_use(ours, theirs)
    if seen:  # what it has with another party, open or settled, is not raised again once that has landed
        known = settled_causes(ledger, intent.id).union(*(clash.causes for clash in clashes))
        clashes += observer.against_target(ours, known)
    return Comparison(clashes, len(others))


def refresh(workspace: Workspace, intent_id: str, observer: Observer | None = None) -> None:
    """Update an intent's conflicts in the transaction that changed it, so that of two at once, one sees the other."""
    ledger = workspace.ledger
    with ledger.transaction():
        (intent,) = load_intents(ledger, [intent_id])
        if intent.status not in LIVE:
            return
        enter(ledger, intent_id)
        before = [row for row in open_rows(ledger, intent_id) if row["kind"] != "overlapping_claim"]
        parties = [row["other"] for row in before if row["other"]]
        found = compare(workspace, intent, load_observation(ledger, intent_id), parties, observer)
        standing = store_conflicts(ledger, intent_id, found.clashes)
        for row in before:
            if row["id"] not in standing:
                close(ledger, row["id"], "DISMISSED", "lapsed", f"{intent_id} changed, and the cause is gone")


def observe(workspace: Workspace, intent_id: str, changeset_id: str, base: str, tip: str) -> None:
    """Read what a changeset does, and hold that against all other live work and what its target has gained."""
    ledger, observer = workspace.ledger, Observer(workspace)
    target, seen = target_tip(workspace, intent_id), load_observation(ledger, intent_id)
    is_new = seen is None or seen.changeset_id != changeset_id
    if seen is None or is_new:
        seen = observation_of(changeset_id, base, tip, observer.changes(base, tip))
    (intent,) = load_intents(ledger, [intent_id])
    if seen.taken or seen.used:
        compare(workspace, intent, seen, observer=observer)  # the slow part, remembered before the ledger is locked
    with ledger.transaction():
        if ledger.find("changesets", "chg", changeset_id)["status"] == "SUPERSEDED":
            return
        if is_new:
            _forget_earlier_work(workspace, intent, changeset_id)
            record(ledger, "changeset.observed", changeset_id, scopes=len(seen.edits))
        save_observation(ledger, intent_id, seen, target)
        refresh(workspace, intent_id, observer)


def _forget_earlier_work(workspace: Workspace, intent: Intent, changeset_id: str) -> None:
    """A changeset holds whatever is left of the work that it carries on in its worktree."""
    query = f"SELECT 1 FROM intents WHERE worktree = ? AND status IN {UNACCEPTED} AND id != ?"
    if workspace.ledger.row(query, intent.worktree, intent.id):  # which spares most commits the questions to Git
        for earlier in related_intents(workspace, changeset_id).unaccepted[1:]:
            if earlier["worktree"] == intent.worktree:
                forget(workspace, earlier["id"])


def forget(workspace: Workspace, intent_id: str) -> None:
    """The commits that were observed for an intent are no longer its work."""
    ledger = workspace.ledger
    with ledger.transaction():
        if seen := load_observation(ledger, intent_id):
            save_observation(ledger, intent_id, None)
            record(ledger, "changeset.withdrawn", seen.changeset_id)
            refresh(workspace, intent_id)
