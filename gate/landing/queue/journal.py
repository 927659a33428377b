"""Moves the target under a journal, so that whoever comes after a killed landing can tell what it did."""

from itertools import groupby

from checks.errors import GateError
from checks.text import format_list
from gate.landing.outcomes import Failure, Reason, fail, succeed
from gate.landing.proof.delivery import delivery_status, prove
from gate.landing.queue.train import MergeCandidate
from gate.landing.queue.waiting import withdraw
from gate.landing.targets import Target
from gate.ledger.changesets import get_changeset
from gate.ledger.landings import Landing, Route, get_landing, in_state, update_landing
from gate.ledger.store import Ledger
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace

_ACCEPTANCE = ("override", "acceptance_verification", "acceptance_reason")


class TargetMovedError(Exception):
    """Somebody else moved the target first. What was checked is not what would land."""


def publish(target: Target, old: str, candidates: list[MergeCandidate], verification_id: str) -> Failure | None:
    """Move the target to the last link, which has been checked. After a failure, the links still wait in the queue."""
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


def recover(workspace: Workspace, locks: list[int]) -> None:
    """Finish or undo what killed landings left. The landing lock is held, so nobody is at work on the journal."""
    for (route, old, new), group in groupby(in_state(workspace.ledger, "publishing"), _move):
        target, landings = Target(workspace, route, locks), list(group)
        try:
            tip = target.tip()
            if route.remote is None and tip == old and workspace.repo.resolve(new):
                target.advance(old, new)  # its files may be in place already, and only the same move heals that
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
        move_changeset(ledger, changeset.id, "INTEGRATING", **{name: vars(changeset)[name] for name in _ACCEPTANCE})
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
    repo = target.workspace.repo
    return tip is not None and (tip == new or (repo.is_ancestor(new, tip)))


def _confirm(target: Target, landings: list[Landing], tip: str | None, *, at_once: bool) -> None:
    """Hold the record against what the target has now. A hook can undo a push that it has just taken.

    `at_once`: nobody has had time to build on the push, so other edits to the same lines mean that it was overwritten.
    """
    workspace, (route, old, new) = target.workspace, _move(landings[0])
    arrived = _has_arrived(target, new, tip)
    tip = tip or old
    whole = prove(workspace, old, new, tip)
    may_be_built_on = not (at_once and route.remote)
    held: list[Landing] = []
    for landing in landings:
        base, commit = landing.base or old, get_changeset(workspace.ledger, landing.changeset_id).git_ref
        fate = None if whole.content == "present" else delivery_status(workspace, base, commit, tip, landed=True)
        if fate is None or fate.state == "held" or (may_be_built_on and fate.counts):
            held.append(landing)
        else:
            message = f"{route} took the landing, and now lacks its changes to {format_list(fate.paths)}."
            reason: Reason = "remote-content-mismatch" if route.remote else "content-missing"
            fail(workspace.ledger, landing, Failure(reason, message, fate.paths))
    note = target.catch_up(tip) if held else None
    with workspace.ledger.transaction():
        for landing in held:
            notes = " ".join(filter(None, (landing.message, note))) or None
            succeed(workspace.ledger, landing, (arrived and landing.integration_commit) or tip, message=notes)


def _unconfirmed(error: GateError) -> Failure:
    return Failure("integration-error", f"{error.message}\nThe push may have arrived: `foremerge reconcile` will tell.")
