"""Observed scopes: what the diff of an intent's newest changeset does, whatever was declared."""

from typing import Any, NamedTuple

from gate.conflicts.code.breakage import TAKEN_AWAY
from gate.conflicts.code.changes import BESIDE_SYMBOLS, Changes, Edit, search_name
from gate.conflicts.search_terms import scope_terms, words
from gate.ledger import changesets, intents, search_index
from gate.ledger.scope import Scope
from gate.ledger.store import Ledger

MAX_SCOPES = 2000


class Observation(NamedTuple):
    changeset_id: str
    base: str
    tip: str
    edits: list[Edit]
    """The edits that count as scopes."""
    taken: list[str]
    """The search names of the symbols that the diff removes or deprecates."""
    used: list[str]


def observation_of(changeset_id: str, base: str, tip: str, changes: Changes) -> Observation:
    taken = {search_name(edit) for edit in changes.edits if edit.effect in TAKEN_AWAY}
    used = {name for use in changes.uses for name in use.names}
    return Observation(changeset_id, base, tip, significant_edits(changes.edits), sorted(taken), sorted(used))


def significant_edits(edits: list[Edit]) -> list[Edit]:
    """Drop redundant edits: the members of an added or removed class, and a class whose members changed."""
    named = [edit for edit in edits if edit.role not in BESIDE_SYMBOLS]
    whole = {(edit.path, edit.name) for edit in named if edit.name and edit.effect not in ("modify", "deprecate")}
    named = [edit for edit in named if (edit.path, edit.name.rpartition(".")[0]) not in whole]
    named = [edit for edit in named if edit.role != "value" or "." not in edit.name]
    owners = {(edit.path, edit.name.rpartition(".")[0]) for edit in named if "." in edit.name}
    named = [edit for edit in named if edit.effect != "modify" or (edit.path, edit.name) not in owners]
    return sorted(named, key=lambda edit: edit.effect not in TAKEN_AWAY)[:MAX_SCOPES]


def scope_of(edit: Edit) -> Scope:
    """Return an edit's scope. Only an add, remove or rename can cause a HIGH conflict, so the rest are inferred."""
    kind, key = ("symbol", f"{edit.path}::{edit.name}") if edit.name else ("file", edit.path)
    return Scope(kind, key, edit.effect, inferred=edit.effect not in ("add", "remove", "rename"))


def location_of(edit: Edit) -> str:
    return f"{edit.path}:{edit.line}" if edit.line else edit.path


def described(edit: Edit) -> dict[str, Any]:
    details = {"operation": edit.effect, "path": edit.path, "line": edit.line or None, "to": edit.to}
    return scope_of(edit).kind_and_key | details


def load_observation(ledger: Ledger, intent_id: str) -> Observation | None:
    stored = changesets.read_observation(ledger, intent_id)
    if stored is None:
        return None
    edits, taken, used = stored["record"]
    return Observation(
        stored["changeset_id"], stored["base"], stored["tip"], [Edit(*edit) for edit in edits], taken, used
    )


def index_intent(ledger: Ledger, intent: intents.Intent) -> None:
    """Put what an intent declares, and what its diff does, in the search index."""
    summary = set() if intent.inferred else words(intent.summary)
    terms = scope_terms(intent.scopes, "D", "T") | {f"W{word}": len(summary) for word in summary}
    if seen := load_observation(ledger, intent.id):
        terms |= scope_terms(map(scope_of, seen.edits), "O", "O")
        terms |= {f"G{name}": 0 for name in seen.taken} | {f"U{name}": 0 for name in seen.used}
    search_index.write_terms(ledger, intent.id, terms)
