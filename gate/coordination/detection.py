"""Holds one intent against the others that it may touch."""

from collections.abc import Iterable
from typing import NamedTuple

from gate.coordination.conflicts import close, open_rows, store_clashes
from gate.coordination.records import Clash, Intent, load_intents
from gate.coordination.rules import are_one_work, declared_meetings, duplicate_work, scope_clashes
from gate.coordination.standing import enter
from gate.coordination.terms import touching, worded_alike
from gate.workspace import Workspace


class Comparison(NamedTuple):
    clashes: list[Clash]
    compared: int


def compare(workspace: Workspace, intent: Intent, also: Iterable[str] = ()) -> Comparison:
    """Stores nothing. `also` names intents to compare it with, whether or not they are live."""
    ledger = workspace.ledger
    candidates = {*also, *touching(ledger, intent.scopes)}
    if not intent.inferred:
        candidates.update(worded_alike(ledger, intent.summary))
    others = [other for other in load_intents(ledger, list(candidates)) if not are_one_work(intent, other)]
    clashes: list[Clash] = []
    for other in others:
        meetings = declared_meetings(intent, other)
        clashes += [*duplicate_work(intent, other, meetings), *scope_clashes(other, meetings)]
    return Comparison(clashes, len(others))


def refresh(workspace: Workspace, intent_id: str) -> None:
    """Update an intent's conflicts in the transaction that changed it, so that of two at once, one sees the other."""
    ledger = workspace.ledger
    with ledger.transaction():
        enter(ledger, intent_id)
        (intent,) = load_intents(ledger, [intent_id])
        before = [row for row in open_rows(ledger, intent_id) if row["kind"] != "overlapping_claim"]
        found = compare(workspace, intent, [row["other"] for row in before if row["other"]])
        standing = store_clashes(ledger, intent_id, found.clashes)
        for row in before:
            if row["id"] not in standing:
                close(ledger, row["id"], "DISMISSED", "lapsed", f"{intent_id} changed, and the cause is gone")
