"""Observed scopes: what the diff of an intent's newest changeset does, whatever was declared."""

from typing import Any, NamedTuple

from gate.conflicts.code.breakage import TAKEN_AWAY
from gate.conflicts.code.changes import BESIDE_SYMBOLS, Changes, Edit, search_name
from gate.conflicts.search_terms import declared_terms, scope_terms
from gate.ledger.intents import Intent
from gate.ledger.observations import ObservedCommits, read_observation, write_observation
from gate.ledger.scope import Scope
from gate.ledger.search_index import Terms, write_terms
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

    @property
    def terms(self) -> Terms:
        names = [*(f"G{name}" for name in self.taken), *(f"U{name}" for name in self.used)]
        return scope_terms(map(scope_of, self.edits), "O", "O") | dict.fromkeys(names, 0)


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
    return scope_of(edit).kind_and_key | {
        "operation": edit.effect,
        "path": edit.path,
        "line": edit.line or None,
        "to": edit.to,
    }


def load_observation(ledger: Ledger, intent_id: str) -> Observation | None:
    stored = read_observation(ledger, intent_id)
    if stored is None:
        return None
    changeset_id, base, tip, (edits, taken, used) = stored
    return Observation(changeset_id, base, tip, [Edit(*edit) for edit in edits], taken, used)


def save_observation(ledger: Ledger, intent_id: str, seen: Observation, target_tip: str) -> None:
    commits = ObservedCommits(seen.changeset_id, seen.tip, target_tip)
    write_observation(ledger, intent_id, commits, seen.base, [seen.edits, seen.taken, seen.used])


def index_intent(ledger: Ledger, intent: Intent) -> None:
    """Put what an intent declares, and what its diff does, in the search index."""
    terms = declared_terms(None if intent.inferred else intent.summary, intent.scopes)
    seen = load_observation(ledger, intent.id)
    write_terms(ledger, intent.id, terms | (seen.terms if seen else {}))
