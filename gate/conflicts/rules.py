"""The rules that compare two intents' declarations, and their suggestions. They read no ledger, and are symmetric."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gate.conflicts.scopes import Overlap, overlaps, shape
from gate.conflicts.search_terms import DUPLICATE_SIMILARITY, words
from gate.ledger.conflicts import Severity
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope

MAX_EVIDENCE = 20

_RULES = {"destructive_vs_additive": "FM-C001", "divergent_rewrite": "FM-C002", "shared_contract": "FM-C003"}
_SIMILAR_ON_ONE_SCOPE = 0.42
MIGRATED_KINDS = ("schema", "migration", "config")
_ROLES = {"service", "provider", "manager", "client", "handler", "impl", "get", "post", "put", "patch", "delete"}
_ON_DUPLICATE = "Compare the two intents and coordinate: split the work, or let one agent discard its intent."
VERBS = {verb: f"{verb}s" for verb in ("add", "remove", "rename", "move", "deprecate")} | {"modify": "changes"}


class DetectedConflict(NamedTuple):
    """A conflict that a rule has found, before it is stored."""

    kind: str
    severity: Severity
    score: float
    other: Intent | None
    scope: dict[str, str] | None
    explanation: str
    suggestion: str
    evidence: dict[str, Any]
    causes: list[str]
    expires_at: str | None = None

    @property
    def other_id(self) -> str | None:
        return self.other.id if self.other else None


class Side(NamedTuple):
    intent: Intent
    scope: Scope
    seen_at: str | None = None
    """The file and line in its diff. None for a scope that was declared."""

    def __str__(self) -> str:
        who, scope = self.intent.agent_name, self.scope
        if self.seen_at:
            return f"{who}'s commit {VERBS[scope.operation or '']} {scope.name} ({self.seen_at})"
        return f"{who} plans to {scope.operation} {scope.name}"


class ScopeOverlap(NamedTuple):
    """Two overlapping scopes of two intents."""

    one: Side
    other: Side
    overlap: Overlap

    @property
    def kind(self) -> str:
        destructive = self.one.scope.destructive + self.other.scope.destructive
        return ("shared_contract", "destructive_vs_additive", "divergent_rewrite")[destructive]

    @property
    def severity(self) -> Severity:
        """Return HIGH if a destructive scope certainly contains the other, and neither operation is inferred."""
        one, other, (nesting, certain) = self.one.scope, self.other.scope, self.overlap
        destroyed = (one.destructive and nesting != "within") or (other.destructive and nesting != "contains")
        return "HIGH" if destroyed and certain and not (one.inferred or other.inferred) else "MEDIUM"

    @property
    def score(self) -> float:
        medium = 0.5 if self.kind == "shared_contract" else 0.6
        base = 0.9 if self.severity == "HIGH" else medium
        return round(base + 0.1 * (self.overlap.nesting == "same") - 0.1 * (not self.overlap.certain), 2)

    @property
    def sides(self) -> list[Side]:
        """Return both sides, the destructive one first."""
        return sorted((self.one, self.other), key=lambda side: (not side.scope.destructive, str(side.scope), str(side)))


def declared_overlaps(intent: Intent, other: Intent) -> list[ScopeOverlap]:
    pairs = overlaps(intent.scopes, other.scopes)
    return [ScopeOverlap(Side(intent, ours), Side(other, theirs), overlap) for ours, theirs, overlap in pairs]


def scope_conflicts(other: Intent, scope_overlaps: Iterable[ScopeOverlap]) -> Iterator[DetectedConflict]:
    """Apply FM-C001 to FM-C003. Two intents get one conflict of each kind, so one decision settles it."""
    by_kind: dict[str, list[ScopeOverlap]] = {}
    for pair in sorted(scope_overlaps, key=_rank):
        by_kind.setdefault(pair.kind, []).append(pair)
    for kind, found in by_kind.items():
        worst = found[0]
        first, second = worst.sides
        explanation = f"{first}, and {second}."
        if not worst.overlap.certain:
            explanation += " These may be different things with the same name."
        if len(found) > 1:
            explanation += f" They overlap in {len(found)} places."
        causes = {
            f"{pair.severity} {side.intent.id} {side.scope.name.lower()}"
            for pair in found
            for side in pair.sides
            if pair.severity == worst.severity and not side.seen_at
        }
        evidence = {"rule": _RULES[kind], "overlaps": [_described(pair) for pair in found[:MAX_EVIDENCE]]}
        subject = second if first.seen_at else first
        suggestion = _suggestion(kind, subject.scope, first.intent.agent_name, second.intent.agent_name)
        place = subject.scope.kind_and_key
        yield DetectedConflict(
            kind, worst.severity, worst.score, other, place, explanation, suggestion, evidence, sorted(causes)
        )


def duplicate_work(intent: Intent, other: Intent, scope_overlaps: Iterable[ScopeOverlap]) -> Iterator[DetectedConflict]:
    """Apply FM-C004. Only declared summaries are compared, because an inferred one is just a commit's subject."""
    ours, theirs = words(intent.summary), words(other.summary)
    if intent.inferred or other.inferred or not ours & theirs:
        return
    similarity = len(ours & theirs) / len(ours | theirs)
    alike = [each for each in scope_overlaps if each.one.scope.operation == each.other.scope.operation]
    if similarity >= DUPLICATE_SIMILARITY or (similarity > _SIMILAR_ON_ONE_SCOPE and alike):
        plans = sorted(f"{each.agent_name} ({each.summary[:120]!r})" for each in (intent, other))
        message = f"{plans[0]} and {plans[1]} seem to be doing the same work."
        score = round(similarity, 2)
        evidence = {"rule": "FM-C004", "similarity": score, "shared_words": sorted(ours & theirs)}
        place = min(alike, key=_rank).sides[0].scope.kind_and_key if alike else None
        yield DetectedConflict("duplicate_work", "MEDIUM", score, other, place, message, _ON_DUPLICATE, evidence, [])


def are_same_work(intent: Intent, other: Intent) -> bool:
    """Whether two intents have the same agent, worktree and branch. Such intents never conflict."""
    return (intent.agent_id, intent.worktree, intent.branch) == (other.agent_id, other.worktree, other.branch)


def _rank(pair: ScopeOverlap) -> tuple[object, ...]:
    first, second = pair.sides
    observed = bool(first.seen_at or second.seen_at)
    kind = (first.scope.kind not in MIGRATED_KINDS, first.scope.kind != "symbol")
    return pair.severity, observed, -pair.score, kind, str(first.scope), str(second.scope)


def _described(pair: ScopeOverlap) -> dict[str, Any]:
    sides = [
        {"intent_id": side.intent.id, "agent": side.intent.agent_name, "scope": side.scope.name}
        | {"operation": side.scope.operation, "observed_at": side.seen_at}
        for side in pair.sides
    ]
    match = "exact" if pair.overlap.nesting == "same" else "nested"
    if not pair.overlap.certain:
        match = "loose"
    return {"severity": pair.severity, "match": match, "sides": sides}


def _suggestion(kind: str, scope: Scope, first: str, second: str) -> str:
    """Return the suggestion for overlapping scopes. If one agent's operation is destructive, it is `first`."""
    key = scope.key
    if scope.kind in MIGRATED_KINDS:
        if kind == "shared_contract":
            return f"Both can go ahead, but coordinate the migration order and the final shape of {key}."
        return (
            f"Agree on a migration order for {key}: add the new form beside the old, move {second}'s change onto it, "
            "and drop the old form last."
        )
    if kind == "shared_contract":
        return f"Both can go ahead, but coordinate the names and the behaviour that each brings to {key}."
    if scope.kind in ("file", "test", "infra", "env"):
        return f"Agree on an order: land {first}'s change to {key} first, and let {second} build on the result."
    if kind == "divergent_rewrite":
        return f"Choose one design for {key}, or agree on a {_provider(scope)} abstraction that both can implement."
    return (
        f"Agree on a stable {_provider(scope)} abstraction first: {first} then changes {key} behind it, "
        f"and {second} builds against it."
    )


def _provider(scope: Scope) -> str:
    """Suggest an interface name: `PaymentProvider` for `PaymentService.charge` or `payments.provider`."""
    names = shape(scope).names
    classes = [name for name in names if name[0].isupper()]
    fallback = names[-1] if scope.kind == "symbol" else " ".join(names)
    chosen = classes[0] if classes else fallback
    words = [word for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", chosen) if word.lower() not in _ROLES]
    subject = "".join(word[0].upper() + word[1:] for word in words if len(word) > 1)
    return re.sub(r"(?<=[^isu])s$", "", subject) + "Provider"
