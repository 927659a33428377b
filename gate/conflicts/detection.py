"""Compare an intent with the live intents that it may overlap, and keep its stored conflicts up to date."""

from collections.abc import Iterable

from gate.conflicts.dismissal import dismiss
from gate.conflicts.observations import Observation, index_intent, load_observation, scope_of
from gate.conflicts.observed_rules import Observer, Party
from gate.conflicts.rules import DetectedConflict, are_same_work, declared_overlaps, duplicate_work, scope_conflicts
from gate.conflicts.search_terms import DUPLICATE_SIMILARITY, MAX_HARMLESS, overlap_candidates, words
from gate.ledger import conflicts, statuses
from gate.ledger.conflicts import StoredConflict
from gate.ledger.intents import Intent, find_intent, load_intents
from gate.ledger.search_index import intents_with_terms, intents_with_words
from gate.ledger.store import Ledger
from gate.workspace import Workspace


def compare(
    workspace: Workspace,
    intent: Intent,
    seen: Observation | None = None,
    also: Iterable[str] = (),
    observer: Observer | None = None,
) -> tuple[list[DetectedConflict], int]:
    """Return an intent's conflicts, unstored, and how many intents were compared. `also` adds intents, live or not."""
    ledger, observer, ours = workspace.ledger, observer or Observer(workspace), Party(intent, seen)
    candidates = {*also, *overlap_candidates(ledger, intent.scopes, map(scope_of, seen.edits if seen else ()))}
    if not intent.inferred:
        candidates.update(intents_with_words(ledger, words(intent.summary), DUPLICATE_SIMILARITY, MAX_HARMLESS + 1))
    if seen:
        terms = [*(f"U{name}" for name in seen.taken), *(f"G{name}" for name in seen.used)]
        candidates.update(intents_with_terms(ledger, terms))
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
        known = conflicts.settled_causes(ledger, intent.id).union(*(detected.causes for detected in detected_conflicts))
        detected_conflicts += observer.against_target(ours, known)
    return detected_conflicts, len(others)


def refresh(workspace: Workspace, intent_id: str, observer: Observer | None = None) -> None:
    """Update an intent's stored conflicts.

    Call it in the transaction that changed the intent, so that one of two simultaneous changes sees the other.
    """
    ledger = workspace.ledger
    with ledger.transaction():
        intent = find_intent(ledger, intent_id)
        if intent.status not in statuses.LIVE:
            return
        index_intent(ledger, intent)
        before = [each for each in conflicts.open_conflicts_of(ledger, intent_id) if each.kind != "overlapping_claim"]
        parties = [id for each in before if (id := each.other_than(intent_id))]
        found, _ = compare(workspace, intent, load_observation(ledger, intent_id), parties, observer)
        current_ids = {store_conflict(ledger, intent_id, detected) for detected in found}
        for conflict in before:
            if conflict.id not in current_ids:
                dismiss(ledger, conflict.id, f"{intent_id} changed, and the cause is gone")


def is_settled(known: StoredConflict, detected: DetectedConflict) -> bool:
    """Whether the decision on a stored conflict also covers what was just detected."""
    milder = (known.severity, detected.severity) == ("HIGH", "MEDIUM")
    return known.status in statuses.SETTLED and (milder or set(detected.causes) <= set(known.causes))


def store_conflict(ledger: Ledger, intent_id: str, detected: DetectedConflict) -> str:
    """Store a conflict and return its id. A settled conflict is reopened only if it has a new cause."""
    columns = {name: value for name, value in detected._asdict().items() if name != "other"}
    known = conflicts.conflict_between(ledger, detected.kind, intent_id, detected.other_id)
    if known:
        if is_settled(known, detected) or (known.status in statuses.OPEN and columns.items() <= vars(known).items()):
            return known.id
        if known.status not in statuses.OPEN:
            columns |= {"status": "OPEN", "decision": None}
        columns["previously_settled"] = known.status in statuses.SETTLED or known.previously_settled
    return conflicts.save_detected(ledger, known.id if known else None, intent_id, detected.other_id, **columns)
