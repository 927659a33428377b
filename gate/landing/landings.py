"""The record of landings: where each changeset was sent, and what came of it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from checks.errors import GateError
from gate.ledger.changesets import Changeset, changesets_of_intent, get_changeset
from gate.ledger.events import record
from gate.ledger.statuses import Status
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.work.lifecycle import move_changeset

Reason = Literal[
    "merge-conflict",
    "content-missing",
    "checks-failed",
    "target-red",
    "not-ready",
    "target-checkout-blocked",
    "push-rejected",
    "remote-content-mismatch",
    "lock-timeout",
    "integration-error",
]
ALREADY_INTEGRATED = "content-already-integrated"
MAX_PATHS = 200


class Route(NamedTuple):
    target: str
    remote: str | None = None

    def __str__(self) -> str:
        return f"{self.remote}/{self.target}" if self.remote else self.target

    @property
    def arrived(self) -> Status:
        return "DELIVERED" if self.remote else "COMMITTED"


@dataclass
class Failure:
    reason: Reason
    message: str
    paths: list[str] = field(default_factory=list)
    verification_id: str | None = None
    """The checks' run on the merged tree, where that is the cause."""

    @classmethod
    def of(cls, error: GateError) -> Self:
        reason: Reason = "lock-timeout" if error.code == "LOCK_TIMEOUT" else "integration-error"
        return cls(reason, "\n".join(filter(None, (error.message, error.hint))))


@dataclass
class Landing:
    changeset_id: str
    target: str
    remote: str | None
    status_before: Status
    id: str = field(default_factory=lambda: new_id("lnd"))
    state: Literal["waiting", "publishing", "landed", "failed"] = "waiting"
    callers: list[str] = field(default_factory=list)
    """The `land` calls that wait for it. Each holds a lock of this name for as long as it lives."""
    protected_because: str | None = None
    """A person's reason, given to `land`, for letting it change what is protected."""
    base: str | None = None
    """Where the changeset's own work starts, as seen from this target."""
    integration_commit: str | None = None
    old_tip: str | None = None
    new_tip: str | None = None
    """With `old_tip`, the move of the target that its batch was checked for."""
    verification_id: str | None = None
    reason: str | None = None
    paths: list[str] = field(default_factory=list)
    message: str | None = None
    at: str = field(default_factory=timestamp)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        return cls(**{name: value for name, value in row.items() if name != "seq"})

    @property
    def route(self) -> Route:
        return Route(self.target, self.remote)

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "publishing")


def get_landing(ledger: Ledger, id: str) -> Landing:
    return Landing.from_row(ledger.find("landings", "lnd", id))


def last_landing(ledger: Ledger, changeset_id: str, state: str | None = None) -> Landing | None:
    query = "SELECT * FROM landings WHERE changeset_id = ? AND state = coalesce(?, state) ORDER BY seq DESC LIMIT 1"
    row = ledger.row(query, changeset_id, state)
    return Landing.from_row(row) if row else None


def last_failure(ledger: Ledger, changeset_id: str) -> Failure | None:
    """Why the changeset's latest landing failed. None if it did not, or if another is under way."""
    row = ledger.row("SELECT * FROM landings WHERE changeset_id = ? ORDER BY seq DESC LIMIT 1", changeset_id)
    if row is None or row["state"] != "failed":
        return None
    return Failure(row["reason"], row["message"], row["paths"], row["verification_id"])


def was_sent_back(ledger: Ledger, changeset_id: str) -> bool:
    """Its target was found to have dropped it. Somebody may have meant that, so it lands again only by name."""
    failure = last_failure(ledger, changeset_id)
    return failure is not None and failure.reason == "content-missing"


def discard_hint(changeset_id: str) -> str:
    return f"To give it up: foremerge work discard {changeset_id} --reason undone"


def base_of(ledger: Ledger, changeset: Changeset) -> str | None:
    """The base to prove a changeset's delivery from."""
    landed = last_landing(ledger, changeset.id, "landed")
    return (landed and landed.base) or changeset.base_ref


def begin(ledger: Ledger, changeset: Changeset, route: Route, **fields: Any) -> Landing:
    """Call it in the transaction that moves the changeset."""
    landing = Landing(changeset.id, route.target, route.remote, changeset.status, **fields)
    ledger.insert("landings", **vars(landing))
    return landing


def succeed(ledger: Ledger, landing: Landing, commit: str, **columns: object) -> None:
    """The target holds the content, as `commit` does. Nothing happens if the landing has been closed meanwhile."""
    with ledger.transaction():
        if _close(ledger, landing, "landed", integration_commit=commit, **columns):
            move_changeset(ledger, landing.changeset_id, landing.route.arrived, integration_commit=commit)


def fail(ledger: Ledger, landing: Landing, failure: Failure) -> None:
    """The changeset goes back to what it was. Nothing happens if the landing has been closed meanwhile."""
    with ledger.transaction():
        if _close(ledger, landing, "failed", **vars(failure) | {"paths": failure.paths[:MAX_PATHS]}):
            move_changeset(ledger, landing.changeset_id, landing.status_before)
            # Accepting its successor could not retire it while it was INTEGRATING.
            if landing.callers and landing.status_before == "ACCEPTED" and _has_successor(ledger, landing):
                move_changeset(ledger, landing.changeset_id, "SUPERSEDED")


def _has_successor(ledger: Ledger, landing: Landing) -> bool:
    changesets = changesets_of_intent(ledger, get_changeset(ledger, landing.changeset_id).intent_id)
    position = [each.id for each in changesets].index(landing.changeset_id)
    return any(each.status in ("ACCEPTED", "INTEGRATING") for each in changesets[position + 1 :])


def _close(ledger: Ledger, landing: Landing, state: str, **columns: object) -> bool:
    if not get_landing(ledger, landing.id).is_open:
        return False
    ledger.update("landings", landing.id, state=state, at=timestamp(), **columns)
    record(ledger, f"landing.{state}", landing.changeset_id, target=landing.target, remote=landing.remote, **columns)
    return True
