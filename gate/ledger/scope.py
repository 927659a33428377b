"""The scope record, which intents and claims store as JSON. gate.conflicts.scopes parses and compares scopes."""

from dataclasses import dataclass

DESTRUCTIVE = ("replace", "remove", "rename", "migrate", "deprecate")  # the last is only ever observed


@dataclass(frozen=True)
class Scope:
    """Something that an intent touches, and what the intent does to it."""

    kind: str
    key: str
    operation: str | None = None
    inferred: bool = False
    """No operation was given, so it is read as `modify`."""

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.key}"

    @property
    def destructive(self) -> bool:
        return self.operation in DESTRUCTIVE

    @property
    def kind_and_key(self) -> dict[str, str]:
        return {"kind": self.kind, "key": self.key}

    def __str__(self) -> str:
        return f"{self.name}={self.operation}" if self.operation and not self.inferred else self.name
