"""Compare an intent with the other live intents that it may overlap."""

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
from gate.conflicts.rules import DetectedConflict, are_same_work, declared_overlaps, duplicate_work, scope_conflicts
from gate.conflicts.search_terms import DUPLICATE_SIMILARITY, MAX_HARMLESS, overlap_candidates, words
from gate.ledger.conflicts import close_conflict, open_conflicts_of, settled_causes
from gate.ledger.intents import Intent, find_intent, load_intents
from gate.ledger.search_index import intents_with_terms, intents_with_words
from gate.ledger.statuses import LIVE
from gate.workspace import Workspace


class Comparison(NamedTuple):
    detected_conflicts: list[DetectedConflict]
    compared: int


def compare(
    workspace: Workspace,
    intent: Intent,
    seen: Observation | None = None,
    also: Iterable[str] = (),
    observer: Observer | None = None,
) -> Comparison:
    """Detect an intent's conflicts without storing them. Also compare it with the intents in `also`, live or not."""
    ledger, observer, ours = workspace.ledger, observer or Observer(workspace), Party(intent, seen)
    candidates = {*also, *overlap_candidates(ledger, intent.scopes, map(scope_of, seen.edits if seen else ()))}
    if not intent.inferred:
        candidates.update(intents_with_words(ledger, words(intent.summary), DUPLICATE_SIMILARITY, MAX_HARMLESS + 1))
    if seen:
        candidates.update(
            intents_with_terms(ledger, [*(f"U{name}" for name in seen.taken), *(f"G{name}" for name in seen.used)])
        )
    others = [other for other in load_intents(ledger, list(candidates)) if not are_same_work(intent, other)]
    detected_conflicts = list(observer.drift(ours))
    for other in others:
        theirs = Party(other, load_observation(ledger, other.id))
        declared = declared_overlaps(intent, other)
        observed = [*observer.scope_overlaps(ours, theirs), *observer.scope_overlaps(theirs, ours)]
        detected_conflicts += duplicate_work(intent, other, declared)
        detected_conflicts += scope_conflicts(other, declared + observed)
        detected_conflicts += observer.in_use(ours, theirs)
    if seen:  # do not report a cause again, open or settled, after the other party's work has landed
        known = settled_causes(ledger, intent.id).union(*(detected.causes for detected in detected_conflicts))
        detected_conflicts += observer.against_target(ours, known)
    return Comparison(detected_conflicts, len(others))


def refresh(workspace: Workspace, intent_id: str, observer: Observer | None = None) -> None:
    """Update an intent's stored conflicts.

    Call it in the transaction that changed the intent, so that one of two simultaneous changes sees the other.
    """
    ledger = workspace.ledger
    with ledger.transaction():
        intent = find_intent(ledger, intent_id)
        if intent.status not in LIVE:
            return
        index_intent(ledger, intent)
        before = [each for each in open_conflicts_of(ledger, intent_id) if each.kind != "overlapping_claim"]
        parties = [id for each in before if (id := each.other_than(intent_id))]
        found = compare(workspace, intent, load_observation(ledger, intent_id), parties, observer)
        current_ids = store_conflicts(ledger, intent_id, found.detected_conflicts)
        for conflict in before:
            if conflict.id not in current_ids:
                close_conflict(
                    ledger, conflict.id, "DISMISSED", "lapsed", f"{intent_id} changed, and the cause is gone"
                )
