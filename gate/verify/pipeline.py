"""Diagnoses a checkout, runs its checks and stores the verdict. Both `verify` and landing use it."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from checks.config.registry import Check, format_command
from checks.doctor.diagnosis import diagnose
from checks.findings import Finding
from gate.git.content import Content
from gate.git.repository import Head
from gate.git.snapshot import Snapshot
from gate.ledger.changesets import Changeset
from gate.ledger.store import new_id, timestamp
from gate.registry import ActiveRegistry
from gate.verify.cache_keys import compute_cache_keys
from gate.verify.reuse import Options, Reuse, grouped
from gate.verify.verdicts import CheckResult, Reason, Verification
from gate.verify.verifications import running, store
from gate.verify.worktree_state import WorktreeState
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


def run_verification(workspace: Workspace, snapshot: Snapshot, candidate: Candidate, options: Options) -> Verification:
    began, started_at, id = time.monotonic(), timestamp(), new_id("ver")
    registry = candidate.active.registry
    checks = registry.with_predecessors(options.names or registry.checks)
    state = WorktreeState(workspace, snapshot)
    checkout = state.checkout
    diagnosis = diagnose(checkout, registry, checks, os.environ)
    results = {check.name: CheckResult(check.name, command=format_command(check.command)) for check in checks}

    ready: dict[str, Check] = {}
    for check in checks:
        if not diagnosis.blocks(check.name) and ready.keys() >= set(check.after):
            ready[check.name] = check
    content = Content(snapshot, state.uncommitted, workspace.cache)
    contexts = [diagnosis.contexts[name] for name in ready]
    always = None if options.clean else list(candidate.protected)
    reuse = Reuse(workspace.ledger, checkout, lambda: compute_cache_keys(checkout, contexts, content, always), options)
    groups = [group for group in grouped(list(ready.values())) if reuse.apply(group, results, whole=True)]

    def conclude(findings: Sequence[Finding] = (), not_ready: Iterable[str] = (), *, interrupted: bool) -> Verification:
        blockers = state.blockers()
        not_ready = {*not_ready, *results.keys() - ready.keys()}
        for name in not_ready:
            results[name].why = "not ready"
        applies: dict[Reason, bool] = {
            "check-failed": any(result.status == "failed" for result in results.values()),
            "timeout": any(result.status == "timeout" for result in results.values()),
            "interrupted": interrupted,
            "not-ready": bool(not_ready),
            "no-checks": not registry.checks,
            "partial": len(checks) < len(registry.checks),
        }
        reasons = {*candidate.reasons, *blockers, *(reason for reason in applies if applies[reason])}
        assert reasons or all(result.status == "passed" for result in results.values())
        findings = [*candidate.findings, *diagnosis.findings, *findings, *chain(*blockers.values())]
        return Verification(
            id=id,
            commit=candidate.head.commit,
            tree=candidate.head.tree,
            branch=candidate.head.branch,
            worktree=candidate.worktree,
            trunk=candidate.active.trunk.name,
            trunk_commit=candidate.active.trunk.commit,
            policy=registry.policy,
            started_at=started_at,
            intent_id=candidate.changeset.intent_id if candidate.changeset else None,
            changeset_id=candidate.changeset.id if candidate.changeset else None,
            checks=[results[name] for name in registry.checks if name in results],
            findings=[replace(finding, worktree=finding.worktree or candidate.worktree) for finding in findings],
            fixable=diagnosis.fixable,
            clean=options.clean,
            override_reason=candidate.override_reason,
            duration_ms=round((time.monotonic() - began) * 1000),
        ).concluded(reasons)

    if not groups:
        return store(workspace.ledger, conclude(interrupted=False))

    from gate.verify.scheduler import CheckScheduler

    scheduler = CheckScheduler(workspace, id, results, state, diagnosis, reuse)
    with running(workspace, conclude(interrupted=True)):
        try:
            scheduler.run(groups)
        except KeyboardInterrupt:
            store(workspace.ledger, conclude(scheduler.findings, scheduler.not_ready, interrupted=True))
            raise
        verification = conclude(scheduler.findings, scheduler.not_ready, interrupted=scheduler.interrupted)
        return store(workspace.ledger, verification)
