"""Opens and closes landings, and moves each changeset's status to match."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, cast

from checks.errors import GateError
from gate.ledger.changesets import Changeset, changesets_of_intent, get_changeset
from gate.ledger.events import record
from gate.ledger.landings import Landing, Route, get_landing, insert, last_landing, update_landing
from gate.ledger.store import Ledger, timestamp
from gate.work.lifecycle import move_changeset

Reason = Literal[
    "merge-conflict",
    "content-missing",
    "checks-failed",
    "tests-changed",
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


def last_failure(ledger: Ledger, changeset_id: str) -> Failure | None:
    """Return why the changeset's latest landing failed. None if it did not, or is still in progress."""
    landing = last_landing(ledger, changeset_id)
    if landing is None or landing.state != "failed":
        return None
    return Failure(cast(Reason, landing.reason), landing.message or "", landing.paths, landing.verification_id)


def last_failure_of_intent(ledger: Ledger, intent_id: str) -> Failure | None:
    """Return why the latest landing of the intent's work failed, even if there have been commits since."""
    tried = (each.id for each in reversed(changesets_of_intent(ledger, intent_id)) if last_landing(ledger, each.id))
    return last_failure(ledger, changeset_id) if (changeset_id := next(tried, None)) else None


def was_dropped_by_target(ledger: Ledger, changeset_id: str) -> bool:
    """Whether the target dropped the changeset. That may be deliberate, so it lands again only by name."""
    failure = last_failure(ledger, changeset_id)
    return failure is not None and failure.reason == "content-missing"


def last_landed_on(ledger: Ledger, changeset_id: str, route: Route) -> bool:
    landed = last_landing(ledger, changeset_id, "landed")
    return landed is not None and landed.route == route


def discard_hint(changeset_id: str) -> str:
    return f"To give it up: foremerge work discard {changeset_id} --reason undone"


def begin(ledger: Ledger, changeset: Changeset, route: Route, **fields: Any) -> Landing:
    """Record a new landing. Call this in the transaction that changes the changeset's status."""
    landing = Landing(changeset.id, route.target, route.remote, changeset.status, **fields)
    insert(ledger, landing)
    return landing


def succeed(ledger: Ledger, landing: Landing, commit: str, **columns: object) -> None:
    """Record that the changeset landed as `commit`, unless the landing is already closed."""
    with ledger.transaction():
        if _close(ledger, landing, "landed", integration_commit=commit, **columns):
            move_changeset(ledger, landing.changeset_id, landing.route.arrived, integration_commit=commit)


def mark_proposed(ledger: Ledger, landing: Landing, note: str | None) -> None:
    """Record that the changeset was pushed for a pull request. Its status does not change."""
    _close(ledger, landing, "proposed", message=note)


def fail(ledger: Ledger, landing: Landing, failure: Failure) -> None:
    """Record the failure and restore the changeset's status, unless the landing is already closed."""
    with ledger.transaction():
        if _close(ledger, landing, "failed", **vars(failure) | {"paths": failure.paths[:MAX_PATHS]}):
            move_changeset(ledger, landing.changeset_id, landing.status_before)
            # Accepting its successor could not supersede it while it was INTEGRATING.
            if landing.callers and landing.status_before == "ACCEPTED":
                siblings = changesets_of_intent(ledger, get_changeset(ledger, landing.changeset_id).intent_id)
                position = [each.id for each in siblings].index(landing.changeset_id)
                if any(each.status in ("ACCEPTED", "INTEGRATING") for each in siblings[position + 1 :]):
                    move_changeset(ledger, landing.changeset_id, "SUPERSEDED")


def _close(ledger: Ledger, landing: Landing, state: str, **columns: object) -> bool:
    if not get_landing(ledger, landing.id).is_open:
        return False
    update_landing(ledger, landing.id, state=state, at=timestamp(), **columns)
    record(ledger, f"landing.{state}", landing.changeset_id, target=landing.target, remote=landing.remote, **columns)
    return True
