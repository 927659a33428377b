"""Gets a result for each check: from an earlier pass, from another worktree's run, or by running it here.

Checks connected by `after` form a group, since one needs another's output. The process that runs a group holds a lock
named after its keys. An identical run waits for that lock and then reuses the passes, or takes over if the holder
dies. The holder keeps touching the lock, so that others stop waiting if it is suspended (Ctrl-Z).
"""

import contextlib
import os
import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from checks.cache import digest
from checks.config.registry import Check, argv_of
from checks.doctor.diagnosis import Diagnosis, explain_failure
from checks.doctor.undeclared import undeclared_paths
from checks.findings import Finding
from checks.locks import try_lock
from checks.run.bytecode import drop_stale_bytecode
from checks.run.process import Outcome, Request, tail
from checks.run.runner import Job, Runner
from checks.text import duration
from gate.ledger import check_runs
from gate.ledger.check_runs import CheckRun
from gate.verify.cache_keys import Key
from gate.verify.reuse import Reuse, why_not_reused
from gate.verify.verdicts import CheckResult, CheckStatus
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_LOCK_NAME_LENGTH = 4  # lock files are never deleted, so their number is bounded; a collision only costs a wait
_SETTLE_SECONDS = 0.25
SILENT_HOLDER_SECONDS = 15.0


class _Group(NamedTuple):
    checks: list[Check]
    failures_seen: list[int]
    since: float


class CheckScheduler:
    def __init__(
        self,
        workspace: Workspace,
        verification_id: str,
        results: dict[str, CheckResult],
        state: WorktreeState,
        diagnosis: Diagnosis,
        reuse: Reuse,
    ) -> None:
        self._workspace, self._verification_id, self._results = workspace, verification_id, results
        self._state, self._contexts, self._reuse = state, diagnosis.contexts, reuse
        self._claims: list[tuple[set[str], int]] = []
        self._unfinished: set[str] = set()
        self._unsettled: list[str] = []
        self._rewrites: list[str] = []
        self._undeclared: dict[str, dict[str, str]] = {}
        self._settle_at = 0.0
        self.findings: list[Finding] = []
        self.not_ready: set[str] = set()
        """The checks that could not start, or that failed because their environment lacks something."""
        self.interrupted = False

    def run(self, groups: list[list[Check]]) -> None:
        """Fill in the verification's results for these groups."""
        waiting = [_Group(checks, self._reuse.failures(checks), time.time()) for checks in groups]
        self._undeclared = {check.name: undeclared_paths(self._contexts[check.name]) for check in chain(*groups)}
        drop_stale_bytecode(self._state.checkout)
        try:
            with Runner(self._workspace.locks, self._workspace.settings.jobs, self._report) as runner:
                while waiting or runner.busy:
                    waiting = [group for group in waiting if not self._admit(group, runner.add)]
                    for name, outcome in runner.poll():
                        self._finish(name, outcome)
                    if self._reuse.options.fail_fast and any(result.failed for result in self._results.values()):
                        for name in [*self._unfinished, *(check.name for group in waiting for check in group.checks)]:
                            self._results[name].why, self._results[name].log = "another check failed first", None
                            self._workspace.progress.step(name, "failed", "stopped")
                        break
                    self._workspace.progress.checkpoint()
                    for _, lock in self._claims:
                        os.utime(lock)
                    if self._unsettled and (waiting or runner.busy) and time.monotonic() >= self._settle_at:
                        self._settle()
            self._settle()
        except KeyboardInterrupt:
            with contextlib.suppress(Exception):
                self._settle()
            raise
        finally:
            for _, lock in self._claims:
                os.close(lock)

    def _admit(self, group: _Group, start: Callable[[list[Job]], None]) -> bool:
        """Reuse or queue the group's checks. Return False to keep waiting for an identical run elsewhere."""
        # After a failure there is no pass to wait for, so each waiter runs the checks itself.
        if self._reuse.is_shareable(group.checks) and self._reuse.failures(group.checks) == group.failures_seen:
            identity = [(self._reuse.keys[check.name].value, self._undeclared[check.name]) for check in group.checks]
            path = self._workspace.locks / "runs" / digest(identity)[:_LOCK_NAME_LENGTH]
            if (lock := try_lock(path)) is not None:
                os.utime(lock)
                self._claims.append(({check.name for check in group.checks}, lock))
            elif time.time() - max(path.stat().st_mtime, group.since) < SILENT_HOLDER_SECONDS:
                for check in group.checks:
                    self._report(check.name, "an identical run")
                return False
        to_run = self._reuse.apply(group.checks, self._results)
        for check in group.checks:
            if self._results[check.name].reused:
                self._workspace.progress.step(check.name, "done", "reused")
        start(self._jobs(to_run))
        self._release()
        return True

    def _jobs(self, checks: list[Check]) -> list[Job]:
        ledger, worktree = self._workspace.ledger, str(self._workspace.repo.root)
        last = {check.name: check_runs.latest(ledger, check.name, worktree) for check in checks}
        priorities = _priorities(checks, last, fail_fast=self._reuse.options.fail_fast)
        jobs = []
        for check in checks:
            result, context = self._results[check.name], self._contexts[check.name]
            result.why = result.why or why_not_reused(self._reuse.keys[check.name], last[check.name])
            label = "".join(each if each.isalnum() and each.isascii() else "-" for each in check.name)
            number = list(self._results).index(check.name) + 1
            log = self._workspace.new_log(f"{self._verification_id}-{number}-{label}")
            result.log = str(log)
            request = Request(argv_of(check.command), context.cwd, context.env, log, check.timeout_seconds)
            jobs.append(Job(check, request, priorities[check.name]))
            self._unfinished.add(check.name)
            self._rewrites += check.rewrites
        return jobs

    def _report(self, name: str, obstacle: str | None) -> None:
        if obstacle:
            self._workspace.progress.waiting(name, obstacle)
        else:
            self._workspace.progress.step(name, "running", self._results[name].why or "")

    def _finish(self, name: str, outcome: Outcome | None) -> None:
        result = self._results[name]
        self._unfinished.remove(name)
        if outcome is None:
            result.status, result.log, result.why = "skipped", None, "an earlier check did not pass"
        elif outcome.ending == "interrupted":
            self.interrupted, result.why = True, "its supervisor was stopped"
        elif outcome.ending == "not-started":
            message = f"The check could not start: {outcome.error}"
            self.findings.append(Finding("missing-program", message, True, name))
            self.not_ready.add(name)
        else:
            self._record_outcome(name, outcome)
        took = f" in {duration(result.duration_ms)}" if result.exit_code is not None else ""
        self._workspace.progress.step(name, "done" if result.status == "passed" else "failed", f"{result.status}{took}")
        self._release()

    def _record_outcome(self, name: str, outcome: Outcome) -> None:
        result = self._results[name]
        result.exit_code, result.duration_ms = outcome.exit_code, outcome.duration_ms
        result.cpu_ms, result.peak_memory_bytes = outcome.cpu_ms, outcome.peak_memory_bytes
        result.output_tail = tail(Path(str(result.log)))
        if not outcome.passed:
            causes = explain_failure(self._contexts[name], outcome.exit_code, result.output_tail, os.environ)
            self.findings += causes
            if any(cause.blocking for cause in causes):
                self.not_ready.add(name)
                return
        failure: CheckStatus = "timeout" if outcome.ending == "timeout" else "failed"
        result.status = "passed" if outcome.passed else failure
        if not self._unsettled:
            self._settle_at = max(self._settle_at, time.monotonic() + _SETTLE_SECONDS)
        self._unsettled.append(name)

    def _settle(self) -> None:
        """Store the finished checks' results. They are reusable only if nothing changed while they ran."""
        began = time.monotonic()
        has_failure = any(result.failed for result in self._results.values())
        sound = self._state.is_unchanged(self._rewrites, failed=has_failure)
        keys_now = self._reuse.current_keys() if sound and self._unsettled else {}
        with self._workspace.ledger.transaction():
            for name in self._unsettled:
                key = self._reuse.keys[name]
                # A failure cancels a pass even if the failing run changed a dependency.
                counts = keys_now.get(name) == key or (sound and self._results[name].failed)
                self._store_run(name, key, counts)
        self._unsettled.clear()
        self._release()
        self._settle_at = time.monotonic() + 5 * (time.monotonic() - began)

    def _store_run(self, name: str, key: Key, counts: bool) -> None:
        result, ledger = self._results[name], self._workspace.ledger
        result.key = key.value if counts else None
        run = CheckRun(
            verification_id=self._verification_id,
            name=name,
            key=result.key,
            key_parts=key.parts,
            undeclared=self._undeclared[name],
            passed=result.status == "passed",
            clean=self._reuse.options.clean,
            duration_ms=result.duration_ms,
            log=result.log,
            worktree=str(self._workspace.repo.root),
        )
        check_runs.insert(ledger, run)
        result.flaky = counts and check_runs.is_flaky(ledger, key.value)

    def _release(self) -> None:
        for claim in list(self._claims):
            if claim[0].isdisjoint([*self._unfinished, *self._unsettled]):
                self._claims.remove(claim)
                os.close(claim[1])


def _priorities(checks: list[Check], last: dict[str, CheckRun | None], *, fail_fast: bool) -> dict[str, float]:
    """Start the longest `after` chain first, so that the run ends soonest. `checks` is in dependency order."""
    unknown_ms, failed_ms = 3.6e6, 1e12
    totals: dict[str, float] = {}
    for check in reversed(checks):
        run = last[check.name]
        own = run.duration_ms if run else unknown_ms
        if fail_fast and run and not run.passed:
            own += failed_ms
        totals[check.name] = own + max((totals[each.name] for each in checks if check.name in each.after), default=0)
    return totals
