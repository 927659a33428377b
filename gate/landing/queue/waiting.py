"""The merge queue. A call puts its changesets in, and whoever holds the landing lock lands all that wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from checks.errors import GateError
from checks.locks import is_held, locked
from gate.landing.outcomes import Failure, begin, fail
from gate.ledger.changesets import get_changeset
from gate.ledger.landings import Landing, Route, in_state, last_landing, update_landing
from gate.ledger.store import Ledger, new_id
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace

INTERRUPTED = Failure("integration-error", "The landing was interrupted before the target moved. Land it again.")


@contextmanager
def calling(workspace: Workspace) -> Iterator[str]:
    """A name for this call, by which others can tell whether it still lives."""
    caller = new_id("call")
    with locked(_lock_of(workspace, caller)):
        try:
            yield caller
        finally:
            _lock_of(workspace, caller).unlink(missing_ok=True)


def enqueue(ledger: Ledger, changeset_id: str, route: Route, caller: str, protected_because: str | None) -> Landing:
    """Where another call has already asked for the same, both wait for the one landing."""
    with ledger.transaction():
        changeset, latest = get_changeset(ledger, changeset_id), last_landing(ledger, changeset_id)
        if latest and latest.is_open:
            if latest.route != route:
                message = f"{changeset.id} is already on its way to {latest.route}"
                raise GateError("STATE_RACE", message, "Try again once that landing has ended.")
            update_landing(ledger, latest.id, callers=[*latest.callers, caller])
            return latest
        if latest and changeset.status == "DELIVERED":  # by another call, a moment ago
            return latest
        landing = begin(ledger, changeset, route, callers=[caller], protected_because=protected_because)
        move_changeset(ledger, changeset.id, "INTEGRATING")
    return landing


def is_abandoned(workspace: Workspace, landing: Landing, leaving: str | None = None) -> bool:
    """Whether every call that asked for it has ended, or is the one that is `leaving`."""
    return not any(is_held(_lock_of(workspace, caller)) for caller in landing.callers if caller != leaving)


def withdraw(workspace: Workspace, failure: Failure = INTERRUPTED, leaving: str | None = None) -> None:
    """Take out what waits for nobody. What is in the journal stays: only a look at the target can close that."""
    with workspace.ledger.transaction():
        for landing in in_state(workspace.ledger, "waiting"):
            if is_abandoned(workspace, landing, leaving):
                fail(workspace.ledger, landing, failure if leaving in landing.callers else INTERRUPTED)
                for caller in landing.callers:
                    _lock_of(workspace, caller).unlink(missing_ok=True)


def _lock_of(workspace: Workspace, caller: str) -> Path:
    """Unlike other locks it may be deleted, since nobody else ever takes it."""
    return workspace.locks / "landers" / caller
