"""`accept`: verifies this worktree's HEAD and, if it is acceptable, pins it with a ref. It merges nothing."""

from dataclasses import dataclass
from typing import Any

from checks.errors import GateError
from checks.hints import Command, for_worktree
from gate.accept.approvals import Approved, approve, find_approved
from gate.accept.content import require_safe_content
from gate.accept.policy import Overrides, refusal, require_acceptable
from gate.accept.preconditions import require_preconditions
from gate.git.git_folder import operation_in_progress
from gate.git.refs import update_ref
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.verify.verify import verify
from gate.verify.worktree_state import WorktreeState
from gate.work.changesets import changeset_for, require_current, supersede
from gate.work.lifecycle import move_changeset
from gate.work.related_intents import related_intents
from gate.workspace import Workspace


@dataclass
class NothingToAccept:
    """HEAD has no commits beyond the trunk. The fields that scripts read from a changeset are null."""

    message: str = "nothing to accept"
    id: None = None
    intent_id: None = None
    status: None = None
    accepted_commit: None = None
    acceptance_verification: None = None
    acceptance_reason: None = None


def pin_name(changeset_id: str) -> str:
    return f"refs/foremerge/accepted/{changeset_id}"


def accept(
    workspace: Workspace, overrides: Overrides, *, clean: bool = False, named: Changeset | None = None
) -> Changeset | NothingToAccept:
    """Verify and accept HEAD. `named`, if given, must be HEAD's changeset."""
    try:
        return _accept(workspace, overrides, clean, named)
    except GateError as error:
        error.hint = error.hint and for_worktree(workspace.repo.root, error.hint)
        raise


def _accept(
    workspace: Workspace, overrides: Overrides, clean: bool, named: Changeset | None
) -> Changeset | NothingToAccept:
    overrides.validate()
    repo = workspace.repo
    repo.require_worktree()
    head = repo.head()
    changeset = require_current(named, head.commit) if named else changeset_for(workspace, head)
    # An agent that forgot to commit must not be told that all is well.
    if _is_settled(changeset, overrides) and (clean or not WorktreeState(workspace).uncommitted):
        return changeset or NothingToAccept()
    verification = verify(workspace, Options(clean=clean), overrides.protected_because, named)
    if verification.changeset_id is None:
        if verification.reason:
            raise refusal(verification, verification.reason)
        return NothingToAccept()
    return accept_verified(workspace, verification, overrides)


def accept_verified(workspace: Workspace, verification: Verification, overrides: Overrides) -> Changeset:
    """Accept the changeset that `verification` is for, or raise the refusal."""
    ledger = workspace.ledger
    assert verification.changeset_id
    # This reads much history, so it runs before the ledger is locked.
    allowed = require_safe_content(workspace, get_changeset(ledger, verification.changeset_id), verification, overrides)
    with ledger.transaction():
        changeset = require_current(get_changeset(ledger, verification.changeset_id), verification.commit)
        related = related_intents(workspace, changeset.id)
        if overrides.allow_test_changes:
            approve(workspace, verification, overrides.reason or "")
        approved = find_approved(workspace, verification) if verification.changed_tests else Approved()
        flags = require_acceptable(ledger, related, verification, overrides, approved)
        if operation := operation_in_progress(workspace.repo.git_dir):
            message = f"Not accepted: a {operation} is in progress, so HEAD is not the finished work"
            hint = Command("accept").hint("Finish or abort the {operation}, and {run} again.", operation=operation)
            raise GateError("REFUSED", message, hint)
        flags += require_preconditions(workspace, changeset, related, verification, overrides)
        flags += [flag for flag in allowed if flag not in flags]
        override = _override(verification, flags, overrides.reason or approved.reason) if flags else None
        outcome = (verification.verdict, verification.reason, override)
        unchanged = outcome == (changeset.acceptance_verification, changeset.acceptance_reason, changeset.override)
        if changeset.status in ACCEPTED_OR_LATER and (unchanged or changeset.status != "ACCEPTED"):
            return changeset
        if changeset.status != "ACCEPTED":
            supersede(ledger, changeset.intent_id, ("ACCEPTED",))
        move_changeset(
            ledger,
            changeset.id,
            "ACCEPTED",
            accepted_commit=verification.commit,
            acceptance_verification=verification.verdict,
            acceptance_reason=verification.reason,
            verification_id=verification.id,
            override=override,
        )
        # Last, and inside the transaction: a refusal leaves no pin, and no record of acceptance lacks one.
        update_ref(workspace.repo, pin_name(changeset.id), verification.commit)
    return get_changeset(ledger, changeset.id)


def _override(verification: Verification, flags: list[str], reason: str | None) -> dict[str, Any]:
    """Return the record of an override: why it was given, and what it lets through."""
    unproven = [check for check in verification.checks if check.status != "passed"]
    names = [check.name for check in unproven if check.name not in verification.deferred]
    override = {"reason": reason, "flags": flags, "checks": names}
    if failing := [test.id for check in unproven if check.tests for test in check.tests.failures]:
        override["failing_tests"] = failing
    if "allow_test_changes" in flags:
        override["changed_tests"] = [test.id for test in verification.changed_tests]
    return override


def _is_settled(changeset: Changeset | None, overrides: Overrides) -> bool:
    """Whether a new verdict would change nothing: there is no work, it is past acceptance, or it was overridden."""
    if changeset and changeset.status == "ACCEPTED":
        return changeset.override is not None and overrides.reason is None
    return changeset is None or changeset.status in ACCEPTED_OR_LATER
