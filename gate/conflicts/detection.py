"""Holds one intent against the others that it may touch."""

from collections.abc import Iterable
from typing import NamedTuple

from gate.conflicts.observations import (
    Observation,
    index_intent,
    load_observation,
    scope_of,
)
from gate.conflicts.observed_rules import Observer, Party
from gate.conflicts.recording import store_conflicts
from gate.conflicts.rules import DetectedConflict, are_one_work, declared_meetings, duplicate_work, scope_clashes
from gate.conflicts.search_terms import DUPLICATE_SIMILARITY, MAX_HARMLESS, touching, words
from gate.ledger.conflicts import close_conflict, open_conflicts_of, settled_causes
from gate.ledger.intents import Intent, find_intent, load_intents
from gate.ledger.search_index import intents_with_terms, intents_with_words
from gate.ledger.statuses import LIVE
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
        candidates.update(intents_with_words(ledger, words(intent.summary), DUPLICATE_SIMILARITY, MAX_HARMLESS + 1))
    if seen:
        candidates.update(
            intents_with_terms(ledger, [*(f"U{name}" for name in seen.taken), *(f"G{name}" for name in seen.used)])
        )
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
        intent = find_intent(ledger, intent_id)
        if intent.status not in LIVE:
            return
        index_intent(ledger, intent)
        before = [each for each in open_conflicts_of(ledger, intent_id) if each.kind != "overlapping_claim"]
        parties = [id for each in before if (id := each.other_than(intent_id))]
        found = compare(workspace, intent, load_observation(ledger, intent_id), parties, observer)
        standing = store_conflicts(ledger, intent_id, found.clashes)
        for conflict in before:
            if conflict.id not in standing:
                close_conflict(
                    ledger, conflict.id, "DISMISSED", "lapsed", f"{intent_id} changed, and the cause is gone"
                )
