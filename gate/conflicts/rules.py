"""The rules that compare two plans. They read no ledger, and give the same answer whichever plan came first."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gate.conflicts import advice
from gate.conflicts.scopes import Overlap, overlaps
from gate.conflicts.search_terms import DUPLICATE_SIMILARITY, words
from gate.ledger.conflicts import Severity
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope

MAX_EVIDENCE = 20

_RULES = {"destructive_vs_additive": "FM-C001", "divergent_rewrite": "FM-C002", "shared_contract": "FM-C003"}
_SIMILAR_ON_ONE_SCOPE = 0.42
DONE = {
    "add": "adds",
    "modify": "changes",
    "remove": "removes",
    "rename": "renames",
    "move": "moves",
    "deprecate": "deprecates",
}


class DetectedConflict(NamedTuple):
    """What a rule finds between two intents. Stored, it is a conflict."""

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
            return f"{who}'s commit {DONE[scope.operation or '']} {scope.name} ({self.seen_at})"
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
        """HIGH needs one scope to be destroyed, the other to lie in it for certain, and no operation to be a guess."""
        one, other, (nesting, certain) = self.one.scope, self.other.scope, self.overlap
        destroyed = (one.destructive and nesting != "within") or (other.destructive and nesting != "contains")
        return "HIGH" if destroyed and certain and not (one.inferred or other.inferred) else "MEDIUM"

    @property
    def score(self) -> float:
        base = 0.9 if self.severity == "HIGH" else 0.5 if self.kind == "shared_contract" else 0.6
        return round(base + 0.1 * (self.overlap.nesting == "same") - 0.1 * (not self.overlap.certain), 2)

    @property
    def sides(self) -> list[Side]:
        """The one that destroys first."""
        return sorted((self.one, self.other), key=lambda side: (not side.scope.destructive, str(side.scope), str(side)))


def declared_meetings(intent: Intent, other: Intent) -> list[ScopeOverlap]:
    pairs = overlaps(intent.scopes, other.scopes)
    return [ScopeOverlap(Side(intent, ours), Side(other, theirs), overlap) for ours, theirs, overlap in pairs]


def scope_clashes(other: Intent, meetings: Iterable[ScopeOverlap]) -> Iterator[DetectedConflict]:
    """FM-C001 to FM-C003. Two intents have one finding of a kind, so one decision settles it."""
    by_kind: dict[str, list[ScopeOverlap]] = {}
    for meeting in sorted(meetings, key=_rank):
        by_kind.setdefault(meeting.kind, []).append(meeting)
    for kind, found in by_kind.items():
        worst = found[0]
        first, second = worst.sides
        explanation = f"{first}, and {second}."
        if not worst.overlap.certain:
            explanation += " These may be two things of one name."
        if len(found) > 1:
            explanation += f" They meet in {len(found)} places."
        causes = {
            f"{meeting.severity} {side.intent.id} {side.scope.name.lower()}"
            for meeting in found
            for side in meeting.sides
            if meeting.severity == worst.severity and not side.seen_at
        }
        evidence = {"rule": _RULES[kind], "overlaps": [_described(meeting) for meeting in found[:MAX_EVIDENCE]]}
        subject = second if first.seen_at else first
        suggestion = advice.for_scope(kind, subject.scope, first.intent.agent_name, second.intent.agent_name)
        place = subject.scope.place
        yield DetectedConflict(
            kind, worst.severity, worst.score, other, place, explanation, suggestion, evidence, sorted(causes)
        )


def duplicate_work(intent: Intent, other: Intent, meetings: Iterable[ScopeOverlap]) -> Iterator[DetectedConflict]:
    """FM-C004. A commit's subject is no plan, so only declared summaries are compared."""
    ours, theirs = words(intent.summary), words(other.summary)
    if intent.inferred or other.inferred or not ours & theirs:
        return
    similarity = len(ours & theirs) / len(ours | theirs)
    alike = sorted((each for each in meetings if each.one.scope.operation == each.other.scope.operation), key=_rank)
    if similarity >= DUPLICATE_SIMILARITY or (similarity > _SIMILAR_ON_ONE_SCOPE and alike):
        plans = sorted(f"{each.agent_name} ({each.summary[:120]!r})" for each in (intent, other))
        explanation = f"{plans[0]} and {plans[1]} seem to be doing the same work."
        score = round(similarity, 2)
        evidence = {"rule": "FM-C004", "similarity": score, "shared_words": sorted(ours & theirs)}
        place = alike[0].sides[0].scope.place if alike else None
        yield DetectedConflict(
            "duplicate_work", "MEDIUM", score, other, place, explanation, advice.DUPLICATE, evidence, []
        )


def are_one_work(intent: Intent, other: Intent) -> bool:
    """One agent's intents in one place are steps of the same work, and do not clash."""
    return (intent.agent_id, intent.worktree, intent.branch) == (other.agent_id, other.worktree, other.branch)


def _rank(meeting: ScopeOverlap) -> tuple[object, ...]:
    first, second = meeting.sides
    observed = bool(first.seen_at or second.seen_at)
    kind = (first.scope.kind not in advice.MIGRATED_KINDS, first.scope.kind != "symbol")
    return meeting.severity, observed, -meeting.score, kind, str(first.scope), str(second.scope)


def _described(meeting: ScopeOverlap) -> dict[str, Any]:
    sides = [
        {"intent_id": side.intent.id, "agent": side.intent.agent_name, "scope": side.scope.name}
        | {"operation": side.scope.operation, "observed_at": side.seen_at}
        for side in meeting.sides
    ]
    match = "loose" if not meeting.overlap.certain else "exact" if meeting.overlap.nesting == "same" else "nested"
    return {"severity": meeting.severity, "match": match, "sides": sides}
