"""Records each landing from queueing to the move of its target, so that a killed one can be finished or undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from checks.errors import GateError
from checks.locks import is_held, locked
from checks.text import format_list
from gate.landing.outcomes import Failure, Reason, begin, fail, succeed
from gate.landing.proof.delivery import delivery_status, prove
from gate.landing.queue.train import MergeCandidate
from gate.landing.targets import Target
from gate.ledger.changesets import get_changeset
from gate.ledger.landings import Landing, Route, get_landing, in_state, last_landing, update_landing
from gate.ledger.store import Ledger, new_id
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace

INTERRUPTED = Failure("integration-error", "The landing was interrupted before the target moved. Land it again.")


class TargetMovedError(Exception):
    """Somebody else moved the target first, so the verified commit cannot land."""


def publish(target: Target, old: str, candidates: list[MergeCandidate], verification_id: str) -> Failure | None:
    """Move the target to the last candidate, which has been verified. After a failure, the entries stay queued."""
    ledger, new = target.workspace.ledger, candidates[-1].commit
    with ledger.transaction():
        if not all(get_landing(ledger, candidate.entry.landing.id).is_open for candidate in candidates):
            return None  # a caller has left, and the rest were never checked without its change
        landings = [_write(ledger, candidate, old, new, verification_id) for candidate in candidates]
    failure = target.advance(old, new)
    try:
        tip = target.tip()
    except GateError as error:
        tip = old
        failure = failure or _unconfirmed(error)
    if failure is None or _has_arrived(target, new, tip):
        _confirm(target, landings, tip, at_once=True)
        return None
    _erase(ledger, landings)
    if tip not in (old, None):
        raise TargetMovedError
    return failure


def recover(workspace: Workspace, lock: int | None) -> None:
    """Finish or undo killed landings. The caller must hold the landing lock."""
    for (route, old, new), group in groupby(in_state(workspace.ledger, "publishing"), _move):
        target, landings = Target(workspace, route, lock), list(group)
        try:
            tip = target.tip()
            if route.remote is None and tip == old and workspace.repo.resolve(new):
                target.advance(old, new)  # its files may be in place already, and only repeating the move fixes that
                tip = target.tip()
        except GateError as error:
            for landing in landings:
                fail(workspace.ledger, landing, _unconfirmed(error))
            continue
        if _has_arrived(target, new, tip):
            _confirm(target, landings, tip, at_once=False)
        else:
            _erase(workspace.ledger, landings)
    withdraw(workspace)


def _write(ledger: Ledger, candidate: MergeCandidate, old: str, new: str, verification_id: str) -> Landing:
    id, changeset = candidate.entry.landing.id, candidate.entry.changeset
    if changeset.override != get_changeset(ledger, changeset.id).override:
        acceptance = ("override", "acceptance_verification", "acceptance_reason")
        move_changeset(ledger, changeset.id, "INTEGRATING", **{name: vars(changeset)[name] for name in acceptance})
    move = {"old_tip": old, "new_tip": new, "integration_commit": candidate.commit, "verification_id": verification_id}
    update_landing(ledger, id, state="publishing", base=candidate.base, message=candidate.note, **move)
    return get_landing(ledger, id)


def _erase(ledger: Ledger, landings: list[Landing]) -> None:
    with ledger.transaction():
        for landing in landings:
            update_landing(ledger, landing.id, state="waiting", old_tip=None, new_tip=None, integration_commit=None)


def _move(landing: Landing) -> tuple[Route, str, str]:
    assert landing.old_tip and landing.new_tip
    return landing.route, landing.old_tip, landing.new_tip


def _has_arrived(target: Target, new: str, tip: str | None) -> bool:
    return tip is not None and (tip == new or target.workspace.repo.is_ancestor(new, tip))


def _confirm(target: Target, landings: list[Landing], tip: str | None, *, at_once: bool) -> None:
    """Record each landing's outcome from the target's content, since a hook can undo a push that it accepted.

    With `at_once`, nobody has had time to build on the push, so other edits to the same lines mean it was overwritten.
    """
    workspace, (route, old, new) = target.workspace, _move(landings[0])
    arrived = _has_arrived(target, new, tip)
    tip = tip or old
    whole = prove(workspace, old, new, tip)
    may_be_built_on = not (at_once and route.remote)
    confirmed: list[Landing] = []
    for landing in landings:
        base, commit = landing.base or old, get_changeset(workspace.ledger, landing.changeset_id).git_ref
        status = None if whole.content == "present" else delivery_status(workspace, base, commit, tip, landed=True)
        if status is None or status.state == "held" or (may_be_built_on and status.counts):
            confirmed.append(landing)
        else:
            message = f"{route} took the landing, and now lacks its changes to {format_list(status.paths)}."
            reason: Reason = "remote-content-mismatch" if route.remote else "content-missing"
            fail(workspace.ledger, landing, Failure(reason, message, status.paths))
    note = target.catch_up(tip) if confirmed else None
    with workspace.ledger.transaction():
        for landing in confirmed:
            notes = " ".join(filter(None, (landing.message, note))) or None
            succeed(workspace.ledger, landing, (arrived and landing.integration_commit) or tip, message=notes)


def _unconfirmed(error: GateError) -> Failure:
    return Failure("integration-error", f"{error.message}\nThe push may have arrived: `foremerge reconcile` will tell.")


@contextmanager
def calling(workspace: Workspace) -> Iterator[str]:
    """Yield an id for this call, and hold a lock that shows other processes that it is alive."""
    caller = new_id("call")
    with locked(_lock_of(workspace, caller)):
        try:
            yield caller
        finally:
            _lock_of(workspace, caller).unlink(missing_ok=True)


def enqueue(ledger: Ledger, changeset_id: str, route: Route, caller: str, protected_because: str | None) -> Landing:
    """Queue the changeset, or join another call's open landing on the same route."""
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
    """Fail the queued landings that have no live caller. Those being published are left for `recover`."""
    with workspace.ledger.transaction():
        for landing in in_state(workspace.ledger, "waiting"):
            if is_abandoned(workspace, landing, leaving):
                fail(workspace.ledger, landing, failure if leaving in landing.callers else INTERRUPTED)
                for caller in landing.callers:
                    _lock_of(workspace, caller).unlink(missing_ok=True)


def _lock_of(workspace: Workspace, caller: str) -> Path:
    """Return the caller's lock file. It is safe to delete, since no other process takes it."""
    return workspace.locks / "landers" / caller
