"""Something that the gate noticed, with the command that fixes it."""

from dataclasses import dataclass


@dataclass
class Finding:
    kind: str
    message: str
    blocking: bool = False
    check: str | None = None
    """The check that it affects. A cause that affects several checks gives a finding for each."""
    path: str | None = None
    worktree: str | None = None
    fix: str | None = None
