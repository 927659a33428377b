"""Report the uses that a change breaks: `removed_symbol_in_use` and `deprecated_symbol_in_use`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from gate.conflicts.code.changes import Edit, Use
from gate.conflicts.observations import location_of, scope_of
from gate.conflicts.rules import MAX_EVIDENCE, VERBS, DetectedConflict
from gate.ledger import conflicts, intents


class Author(NamedTuple):
    """Who made a change: an intent's agent or, if `intent_id` is None, the target branch."""

    intent_id: str | None
    agent: str

    @classmethod
    def of(cls, intent: intents.Intent) -> Self:
        return cls(intent.id, intent.agent_name)

    def __str__(self) -> str:
        return f"{self.agent}'s commit" if self.intent_id else f"newer work on {self.agent}"


class BrokenUse(NamedTuple):
    remover: Author
    user: Author
    edit: Edit
    use: Use

    @property
    def severity(self) -> conflicts.Severity:
        """Return HIGH for a removal or rename. A move is MEDIUM, because changing an import fixes it."""
        return "HIGH" if self.edit.effect in ("remove", "rename") else "MEDIUM"

    @property
    def cause(self) -> str:
        return f"{self.severity} {scope_of(self.edit).key}"


def use_conflicts(found: list[BrokenUse], other: intents.Intent | None) -> Iterator[DetectedConflict]:
    found = sorted(found, key=lambda each: (each.severity, each.edit[:2], each.use.path, each.use.line))
    for kind, rule in (("removed_symbol_in_use", "FM-C007"), ("deprecated_symbol_in_use", "FM-C008")):
        same = [each for each in found if (each.edit.effect == "deprecate") == (rule == "FM-C008")]
        if not same:
            continue
        (remover, user, edit, use), severity = same[0], same[0].severity
        name, causes = edit.name or edit.path, sorted({each.cause for each in same})
        second = f"{user.agent}'s" if other else user
        explanation = f"{remover} {describe_edit(edit)}, and {second} adds a use of it ({use.path}:{use.line})."
        if len(causes) > 1:
            explanation += f" The same applies to {len(causes) - 1} more."
        if not other:
            target = user.agent if remover.intent_id else remover.agent
            suggestion = f"Merge {target} into this branch or rebase onto it, and then fix the uses of {name}."
        elif edit.effect == "deprecate":
            suggestion = f"{user.agent} should ask {remover.agent} what replaces {name}, and build on that."
        else:
            successor = f"{edit.to} instead" if edit.to else "its replacement"
            suggestion = f"Either {user.agent} builds on {remover.agent}'s branch and uses {successor}, "
            suggestion += f"or {remover.agent} keeps {name}."
        evidence = {"rule": rule, "uses": [_described(each) for each in same[:MAX_EVIDENCE]]}
        score = 1.0 if severity == "HIGH" else 0.7
        subject = scope_of(edit).kind_and_key
        yield DetectedConflict(kind, severity, score, other, subject, explanation, suggestion, evidence, causes)


def describe_edit(edit: Edit) -> str:
    what = f"the import of {edit.name}" if edit.role == "import" else edit.name
    done = f"{VERBS[edit.effect]} {what} ({location_of(edit)})" if what else f"{VERBS[edit.effect]} {edit.path}"
    return f"{done} to {edit.to}" if edit.to else done


def _described(broken: BrokenUse) -> dict[str, Any]:
    remover, user, edit, use = broken
    return {
        "symbol": edit.name or edit.path,
        "operation": edit.effect,
        "to": edit.to,
        "definition": remover._asdict() | {"path": edit.path, "line": edit.line or None},
        "use": user._asdict() | {"path": use.path, "line": use.line},
    }
