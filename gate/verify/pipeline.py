"""Takes one checkout from diagnosis to a stored verdict. `verify` and landing both come through here."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from checks.config.registry import Check, Registry, format_command
from checks.doctor.diagnosis import diagnose
from gate.git.content import Content
from gate.git.repository import Head
from gate.git.snapshot import Snapshot
from gate.ledger.store import new_id, timestamp
from gate.registry import ActiveRegistry
from gate.verify.cache_keys import reuse_keys
from gate.verify.reuse import Reuse, grouped
from gate.verify.verdicts import CheckResult, Reason, Verification
from gate.verify.verifications import store, under_way
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace


class Options(NamedTuple):
    names: Sequence[str] = ()
    """The checks to run; none means all."""
    fresh: bool = False
    clean: bool = False
    fail_fast: bool = False


def open_verification(workspace: Workspace, head: Head, rules: ActiveRegistry) -> Verification:
    return Verification(
        id=new_id("ver"),
        commit=head.commit,
        tree=head.tree,
        branch=head.branch,
        worktree=str(workspace.repo.root),
        trunk=rules.trunk.name,
        trunk_commit=rules.trunk.commit,
        policy=rules.registry.policy,
        started_at=timestamp(),
    )


def run_verification(
    workspace: Workspace,
    snapshot: Snapshot,
    registry: Registry,
    verification: Verification,
    options: Options,
    protected: Sequence[str] = (),
) -> Verification:
    """Complete and store `verification`, whose `reasons` and `findings` may already hold objections to the commit.

    `workspace` is the checkout that `snapshot` is of. `protected` has patterns for what `inputs` cannot leave out.
    """
    began = time.monotonic()
    checks = registry.with_predecessors(options.names or registry.checks)
    state = WorktreeState(workspace, snapshot)
    checkout = state.checkout
    diagnosis = diagnose(checkout, registry, checks, os.environ)
    results = {check.name: CheckResult(check.name, command=format_command(check.command)) for check in checks}
    verification.checks = [results[name] for name in registry.checks if name in results]
    verification.findings += diagnosis.findings
    verification.fixable, verification.clean = diagnosis.fixable, options.clean

    ready: dict[str, Check] = {}
    for check in checks:
        if diagnosis.blocks(check.name) or not ready.keys() >= set(check.after):
            results[check.name].why = "not ready"
        else:
            ready[check.name] = check
    content = Content(snapshot, state.uncommitted, workspace.cache)
    probes = [diagnosis.contexts[name] for name in ready]
    always = None if options.clean else list(protected)
    reuse = Reuse(
        workspace.ledger,
        checkout,
        lambda: reuse_keys(checkout, probes, content, always),
        fresh=options.fresh,
        clean=options.clean,
    )
    groups = [group for group in grouped(list(ready.values())) if reuse.apply(group, results, whole=True)]

    def conclude(*, interrupted: bool) -> None:
        blockers = state.blockers()
        verification.findings += [finding for findings in blockers.values() for finding in findings]
        for finding in verification.findings:
            finding.worktree = finding.worktree or verification.worktree
        applies: dict[Reason, bool] = {
            "check-failed": any(result.status == "failed" for result in results.values()),
            "timeout": any(result.status == "timeout" for result in results.values()),
            "interrupted": interrupted,
            "not-ready": any(result.why == "not ready" for result in results.values()),
            "no-checks": not registry.checks,
            "partial": len(checks) < len(registry.checks),
        }
        reasons = {*verification.reasons, *blockers, *(reason for reason in applies if applies[reason])}
        assert reasons or all(result.status == "passed" for result in results.values())
        verification.conclude(reasons)
        verification.duration_ms = round((time.monotonic() - began) * 1000)
        store(workspace.ledger, verification, started=bool(groups))

    if not groups:
        conclude(interrupted=False)
        return verification

    from gate.verify.scheduler import CheckScheduler

    trial = CheckScheduler(workspace, verification, state, diagnosis, reuse, fail_fast=options.fail_fast)
    with under_way(workspace, verification):
        try:
            trial.run(groups)
        except KeyboardInterrupt:
            conclude(interrupted=True)
            raise
        conclude(interrupted=trial.interrupted)
    return verification
