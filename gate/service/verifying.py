"""Requests that verify, accept and land work. None has a field for a command line, an override or a push."""

import os
from typing import Any

from pydantic import Field

from gate.accept.accept import NothingToAccept, accept
from gate.accept.by_changeset import accept_changeset, validate_changeset
from gate.accept.policy import Overrides
from gate.doctor.doctor import doctor
from gate.landing import selection
from gate.landing.land import Report
from gate.landing.manual import record_commit
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.intents import get_intent
from gate.service.requests import InWorktree, Long, Request
from gate.tasks.names import land_named
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.verify.verify import verify
from gate.work.agents import workspace_at
from gate.workspace import Workspace

_CLEAN = "Verify HEAD in a clean checkout."


class Doctor(Long, InWorktree, function=doctor):
    """Find what stops checks from running on your worktree's code. Runs no check."""

    fix: bool = Field(False, description="Install, copy and generate what is missing or stale.")

    changes_worktree = True


class Verify(Long, InWorktree):
    """Run the repository's registered checks on your worktree's commit, reusing earlier passes.

    Only a verdict of VERIFIED means that the work passes. Otherwise do what next_step says.
    """

    checks: list[str] = Field([], description="Only these registered checks, so never VERIFIED.")
    fresh: bool = Field(False, description="Reuse no pass.")
    clean: bool = Field(False, description=_CLEAN)
    fail_fast: bool = False

    def run(self, workspace: Workspace) -> Verification:
        return verify(workspace, Options(self.checks, self.fresh, self.clean, self.fail_fast))


class Accept(Long, InWorktree):
    """Verify your worktree's commit and, if it passes, pin it as accepted. Work is done then. Merges nothing."""

    clean: bool = Field(False, description=_CLEAN)

    def run(self, workspace: Workspace) -> Changeset | NothingToAccept:
        return accept(workspace, Overrides(), clean=self.clean)


class Land(Long, InWorktree):
    """Accept your worktree's commit, merge it, check the merged tree, and only then move the target branch.

    It pushes if the registry names a remote. Land only if you were asked to, and read `landed` in each result.
    """

    changesets: list[str] = Field([], description="Tasks, branches or accepted changesets to land instead.")
    all: bool = Field(False, description="Land all accepted work instead.")
    into: str | None = Field(None, description="Default: the task's parent branch, else the trunk.")
    dry_run: bool = False

    outlives_its_commit = True

    def run(self, workspace: Workspace) -> Report:
        request = selection.Request(all=self.all, into=self.into, dry_run=self.dry_run, source="server")
        return land_named(workspace, self.changesets, request)

    def checked_worktree(self, workspace: Workspace) -> Workspace | None:
        return None if self.changesets or self.all else workspace


class _OfChangeset(Request):
    changeset_id: str

    def notified_agent(self, workspace: Workspace, result: Any) -> str | None:
        return get_intent(workspace.ledger, get_changeset(workspace.ledger, self.changeset_id).intent_id).agent_id


class _InItsWorktree(Long, _OfChangeset):
    def checked_worktree(self, workspace: Workspace) -> Workspace | None:
        worktree = get_changeset(workspace.ledger, self.changeset_id).worktree
        return workspace_at(workspace, worktree) if os.path.exists(f"{worktree}/.git") else None


class RunVerification(_InItsWorktree, function=validate_changeset):
    """Run every registered check on a changeset, in its own worktree. Read `passed`."""

    check: str | None = Field(None, description="The registered check whose output to quote.")


class AcceptChangeset(_InItsWorktree, function=accept_changeset):
    """Verify a changeset and, if it passes, pin it as accepted."""

    git_ref: str | None = Field(None, description="Refuse unless this is its commit.")


class RecordCommit(_OfChangeset, function=record_commit):
    """Record that accepted work was merged by hand. git_ref must contain it."""

    git_ref: str
