"""The words that `list`, `status` and the board use for one piece of work."""

from dataclasses import dataclass, field
from typing import Literal, get_args

# In order of rank: the first that applies is the work's state.
State = Literal[
    "operation in progress",
    "failed",
    "awaiting review",
    "failed to land",
    "conflicting",
    "stopped with unverified work",
    "awaiting landing",
    "pull request outdated",
    "landing",
    "checking",
    "agent working",
    "worktree removed",
    "stale",
    "unverified",
    "not checked",
    "in pull request",
    "accepted",
    "approved",
    "verified",
    "in progress",
    "planned",
    "landed",
    "delivered",
    "no work",
]
STATES: tuple[State, ...] = get_args(State)
NEEDS_PERSON = STATES[: STATES.index("landing")]


@dataclass
class Flag:
    state: State
    detail: str = ""
    command: str | None = None
    paths: list[str] = field(default_factory=list)


@dataclass
class Condition:
    name: str
    """The task, or else the branch, worktree or agent."""
    state: State
    needs_person: bool
    at: str
    """When it last changed."""
    flags: list[Flag]
    """Every state that applies, by rank."""
    conflicts: str
    """A few words for a table or a card, such as "conflicts with main". Empty if there are none."""
    stale: bool
    """Whether the last verdict is for an earlier commit or registry."""

    @property
    def urgency(self) -> int:
        """The rank among the states that need a person. All other states share the last rank."""
        return min(STATES.index(self.state), len(NEEDS_PERSON))
