"""`verify` and `accept` for a changeset given by id. They run in the changeset's worktree."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from checks.config.registry import format_command
from checks.errors import GateError
from checks.hints import Command
from gate.accept.accept import accept
from gate.accept.approvals import approve
from gate.accept.policy import Overrides
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.registry import active_registry
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.verify.verifications import get_verification, list_verifications
from gate.verify.verify import require_registered, verify
from gate.work.agents import workspace_at
from gate.work.publishing import resolved
from gate.workspace import Workspace

_MAX_OUTPUT = 16 * 1024


@dataclass
class Validation:
    """A verification in the protocol's terms. The command and the output are those of the check that decided it."""

    id: str
    changeset_id: str
    command: list[str]
    passed: bool
    exit_code: int | None
    stdout: str
    """Both streams, as they were interleaved."""
    stderr: str
    duration_ms: int
    fingerprint: str
    run_at: str
    verdict: str
    reason: str | None
    expected_fingerprint: str
    observed_fingerprint: str | None
    """None if the checks saw content other than the commit's."""
    authoritative: bool
    stale_reason: str | None
    changed_files: list[str]
    excluded_paths: list[str]
    exclusion_ruleset_digest: None
    verification: Verification


def validate_changeset(
    workspace: Workspace,
    changeset_id: str,
    *,
    check: str | None = None,
    argv: Sequence[str] = (),
    worktree: str | Path | None = None,
) -> Validation:
    """Run every registered check. `check` or `argv` must name one of them, and selects whose output is returned."""
    changeset = get_changeset(workspace.ledger, changeset_id)
    workspace = _workspace_of(workspace, changeset, worktree)
    registry = active_registry(workspace).registry
    require_registered([check] if check is not None else [], registry)
    if argv:
        commands = {name: format_command(each.command) for name, each in registry.checks.items()}
        check = next((name for name in commands if commands[name] in (shlex.join(argv), " ".join(argv))), None)
        if check is None:
            registered = "; ".join(commands.values()) or "none"
            message = f"`{shlex.join(argv)[:200]}` is not a registered check, so it would verify nothing"
            raise GateError("INVALID_INPUT", message, f"Leave the command out. Registered: {registered[:1000]}")
    return _validation(verify(workspace, Options(), named=changeset), check)


def accept_changeset(
    workspace: Workspace,
    changeset_id: str,
    overrides: Overrides | None = None,
    *,
    git_ref: str | None = None,
    clean: bool = False,
) -> Changeset:
    """Accept a changeset. `git_ref`, resolved in the changeset's worktree, must be its commit."""
    overrides = overrides or Overrides()
    overrides.validate()
    changeset = get_changeset(workspace.ledger, changeset_id)
    if changeset.status == "ACCEPTED" and changeset.verification_id and overrides.allow_test_changes:
        approve(workspace, get_verification(workspace.ledger, changeset.verification_id), overrides.reason or "")
    if changeset.status in ACCEPTED_OR_LATER and git_ref is None:
        return changeset
    workspace = _workspace_of(workspace, changeset, None)
    if git_ref is not None and (commit := resolved(workspace.repo, git_ref)) != changeset.git_ref:
        message = f"{changeset.id} is {changeset.git_ref[:8]}, and {git_ref} is {commit[:8]}"
        raise GateError("STALE_CHANGESET", message, "Name the changeset of that commit, or leave the ref out.")
    if changeset.status not in ACCEPTED_OR_LATER:
        accept(workspace, overrides, clean=clean, named=changeset)
    return get_changeset(workspace.ledger, changeset.id)


def list_attempts(workspace: Workspace, changeset_id: str, limit: int = 20) -> list[Validation]:
    """Return a changeset's verifications from any command, newest first."""
    id = get_changeset(workspace.ledger, changeset_id).id
    return [_validation(each, None) for each in list_verifications(workspace, changeset=id, limit=limit)]


def _workspace_of(workspace: Workspace, changeset: Changeset, worktree: str | Path | None) -> Workspace:
    if not worktree and not os.path.exists(f"{changeset.worktree}/.git"):
        hint = Command("accept").hint("Check out {ref} in a worktree, and {run} there.", ref=changeset.git_ref[:8])
        message = f"{changeset.id} is stale: its worktree, {changeset.worktree}, is gone"
        raise GateError("STALE_CHANGESET", message, hint)
    return workspace_at(workspace, worktree or changeset.worktree)


def _validation(verification: Verification, asked: str | None) -> Validation:
    checks = verification.checks
    check = min(checks, key=lambda each: (not each.failed, each.status == "passed", each.name != asked), default=None)
    stale = next((each for each in verification.reasons if each in ("uncommitted-changes", "changed-during-run")), None)
    changed = [finding.path for finding in verification.findings if finding.kind == stale and finding.path]
    return Validation(
        id=verification.id,
        changeset_id=verification.changeset_id or "",
        command=_words(check.command) if check else [],
        passed=verification.verdict == "VERIFIED",
        exit_code=check.exit_code if check else None,
        stdout=check.output_tail[-_MAX_OUTPUT:] if check else "",
        stderr="",
        duration_ms=verification.duration_ms,
        fingerprint=verification.tree,
        run_at=verification.started_at,
        verdict=verification.verdict,
        reason=verification.reason,
        expected_fingerprint=verification.tree,
        observed_fingerprint=None if stale else verification.tree,
        authoritative=not stale and verification.verdict != "UNVERIFIED",
        stale_reason=stale,
        changed_files=changed,
        excluded_paths=[],
        exclusion_ruleset_digest=None,
        verification=verification,
    )


def _words(command: str) -> list[str]:
    """Return `command` as an argv, or as one word if it needs a shell."""
    try:
        words = shlex.split(command)
    except ValueError:
        return [command]
    return words if shlex.join(words) == command else [command]
