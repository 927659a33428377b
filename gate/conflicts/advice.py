"""The suggestion for each kind of conflict and scope."""

import re

from gate.conflicts.scopes import shape
from gate.ledger.scope import Scope

MIGRATED_KINDS = ("schema", "migration", "config")
DUPLICATE = "Compare the two intents and coordinate: split the work, or let one agent discard its intent."
CLAIM = "Claims are advisory. Before editing there, coordinate who goes first, or narrow one of the claims."

DRIFT = "Undo that, or declare what the work does: foremerge intent revise --scope KIND:KEY=OPERATION"

_ROLES = {"service", "provider", "manager", "client", "handler", "impl", "get", "post", "put", "patch", "delete"}


def for_scope(kind: str, scope: Scope, first: str, second: str) -> str:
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


def for_use(effect: str, name: str, to: str | None, remover: str, user: str) -> str:
    if effect == "deprecate":
        return f"{user} should ask {remover} what replaces {name}, and build on that."
    successor = f"{to} instead" if to else "its replacement"
    return f"Either {user} builds on {remover}'s branch and uses {successor}, or {remover} keeps {name}."


def for_landed(name: str, target: str) -> str:
    return f"Merge {target} into this branch or rebase onto it, and then fix the uses of {name}."


def _provider(scope: Scope) -> str:
    """Suggest an interface name: `PaymentProvider` for `PaymentService.charge` or `payments.provider`."""
    names = shape(scope).names
    classes = [name for name in names if name[0].isupper()]
    fallback = names[-1] if scope.kind == "symbol" else " ".join(names)
    chosen = classes[0] if classes else fallback
    words = [word for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", chosen) if word.lower() not in _ROLES]
    subject = "".join(word[0].upper() + word[1:] for word in words if len(word) > 1)
    return re.sub(r"(?<=[^isu])s$", "", subject) + "Provider"
