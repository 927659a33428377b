"""Runs a candidate's checks, compares the results with its base's, and stores the verdict. Landing uses it too."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from checks.findings import Finding
from gate.git.repository import Head
from gate.git.snapshots.snapshot import Snapshot
from gate.ledger.changesets import Changeset
from gate.ledger.store import new_id, timestamp
from gate.registry import ActiveRegistry
from gate.verify.checkout_run import CheckoutRun
from gate.verify.reuse import Options
from gate.verify.runs import Runs
from gate.verify.verdicts import GATE_CHANGES, ChangedTest, Reason, Verification
from gate.verify.verifications import running, store
from gate.workspace import Workspace


class Candidate(NamedTuple):
    """A commit to verify, with what is known about it before any check runs."""

    head: Head
    active: ActiveRegistry
    worktree: str
    changeset: Changeset | None = None
    reasons: frozenset[Reason] = frozenset()
    findings: Sequence[Finding] = ()
    override_reason: str | None = None
    protected: Sequence[str] = ()
    """Patterns for the files that are in every cache key, whatever a check's `inputs` say."""
    base: str | None = None
    """The commit whose tests judge it."""
    compares_failures: bool = True
    """Whether to find out if a failure happens on the base too. Landing does that itself."""
    review_scripts: Callable[[set[str]], list[Finding]] | None = None
    """Returns a blocker for each of these scripts that it changes, since a trace has shown that a check starts them."""
    compare_with_other_work: Callable[[], object] = lambda: None
    """Called once before the verdict is stored, while the checks run if possible."""


def run_verification(
    workspace: Workspace, snapshot: Snapshot | None, candidate: Candidate, options: Options
) -> Verification:
    """Verify the candidate in the worktree that `snapshot` is of or, without one, in the clean checkout."""
    pipeline = _Pipeline(workspace, candidate, options._replace(clean=snapshot is None))
    with pipeline.cleanup:
        try:
            pipeline.run(snapshot)
        except KeyboardInterrupt:
            store(workspace.ledger, pipeline.verification("interrupted"))
            raise
        return store(workspace.ledger, pipeline.verification())


class _Pipeline:
    def __init__(self, workspace: Workspace, candidate: Candidate, options: Options) -> None:
        self._workspace, self._candidate, self._registry = workspace, candidate, candidate.active.registry
        self._id, self._started_at, self._began = new_id("ver"), timestamp(), time.monotonic()
        checks = self._registry.checks
        self._due = [name for name, check in checks.items() if options.clean or check.stage == "verify"]
        self._options = options._replace(names=options.names or self._due)
        # `cache` makes each of these happen only once.
        self._compare_with_other_work = cache(candidate.compare_with_other_work)
        starting, meanwhile = cache(self._mark_running), cache(self._work_ahead)
        self._runs = Runs(workspace, self._registry, candidate.head.commit, self._id, starting, meanwhile)
        self._reasons = set(candidate.reasons)
        self._findings: list[Finding] = []
        self._changed_tests: list[ChangedTest] = []
        self.cleanup = ExitStack()

    def run(self, snapshot: Snapshot | None) -> None:
        base, commit = self._candidate.base, self._candidate.head.commit
        own = self._run_candidate(snapshot, self._options)
        self._compare_with_other_work()
        failed = [result for result in own.results.values() if result.failed]
        if self._options.fail_fast and failed:
            if not all(result.fails_on_trunk for result in failed):
                return
            # The run stopped at the trunk's failure, which could hide one of the change's own.
            again = Snapshot(snapshot.repo, snapshot.head) if snapshot else None
            own = self._run_candidate(again, self._options._replace(fail_fast=False))

        if self._candidate.review_scripts and (findings := self._candidate.review_scripts(own.scripts())):
            self._findings += [
                each for each in findings if each.path not in {known.path for known in self._candidate.findings}
            ]
            self._reasons.add("protected-path")
        is_committed = own.state.is_sound and not own.state.uncommitted
        if base and is_committed and self._differs_from_base(own) and "interrupted" not in own.reasons():
            from gate.verify.against_base.base_tests import run_base_tests

            self._changed_tests, findings, reasons = run_base_tests(
                self._runs, own, base, commit, fresh=self._options.fresh
            )
            self._findings += findings
            self._reasons |= reasons

    def verification(self, *more_reasons: Reason) -> Verification:
        """Return the verification as it is so far."""
        candidate, own = self._candidate, self._runs.latest
        results = own.results if own else {}
        reasons = {*self._reasons, *more_reasons, *(own.reasons() if own else ())}
        if not self._registry.checks:
            reasons.add("no-checks")
        if own and not results.keys() >= set(self._due):
            reasons.add("partial")
        assert reasons or all(result.status == "passed" for result in results.values())
        findings = [*candidate.findings, *(own.findings() if own else ()), *self._findings]
        return Verification(
            id=self._id,
            commit=candidate.head.commit,
            tree=candidate.head.tree,
            branch=candidate.head.branch,
            worktree=candidate.worktree,
            trunk=candidate.active.trunk.name,
            trunk_commit=candidate.active.trunk.commit,
            policy=self._registry.policy,
            started_at=self._started_at,
            intent_id=candidate.changeset.intent_id if candidate.changeset else None,
            changeset_id=candidate.changeset.id if candidate.changeset else None,
            checks=[results[name] for name in self._registry.checks if name in results],
            findings=[replace(finding, worktree=finding.worktree or candidate.worktree) for finding in findings],
            fixable=bool(own and own.diagnosis.fixable),
            clean=self._options.clean,
            override_reason=candidate.override_reason if reasons & GATE_CHANGES else None,
            duration_ms=round((time.monotonic() - self._began) * 1000),
            base=candidate.base,
            changed_tests=self._changed_tests,
            deferred=[name for name in self._registry.checks if name not in self._due and name not in results],
        ).concluded(reasons)

    def _run_candidate(self, snapshot: Snapshot | None, options: Options) -> CheckoutRun:
        candidate = self._candidate
        if snapshot:
            own = self._runs.in_worktree(snapshot, options, candidate.protected)
        else:
            own = self._runs.in_clean_checkout(candidate.head.commit, options)
        if (
            candidate.base
            and candidate.compares_failures
            and "check-failed" in own.reasons()
            and self._differs_from_base(own)
        ):
            from gate.verify.against_base.base_failures import mark_base_failures

            self._findings = mark_base_failures(self._runs, own, candidate.base, candidate.active.trunk.name)
        return own

    def _differs_from_base(self, own: CheckoutRun) -> bool:
        return self._candidate.base is not None and own.content.tree != self._runs.tree_of(self._candidate.base)

    def _work_ahead(self) -> None:
        """Do what does not depend on the checks' results, while they run."""
        self._compare_with_other_work()
        base, own = self._candidate.base, self._runs.latest
        if base and own and not own.state.uncommitted and not self._options.fail_fast and self._differs_from_base(own):
            from gate.verify.against_base.base_tests import cache_test_changes

            cache_test_changes(self._runs, own, base)

    def _mark_running(self) -> None:
        self.cleanup.enter_context(running(self._workspace, self.verification("interrupted")))
