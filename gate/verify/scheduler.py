"""Gets a result for each check: from an earlier pass, from another worktree's run, or by running it here.

Checks connected by `after` form a group, since one needs another's output. The process that runs a group holds a lock
named after its keys. An identical run waits for that lock and then reuses the passes, or takes over if the holder
dies. The holder keeps touching the lock, so that others stop waiting if it is suspended (Ctrl-Z).
"""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from checks.cache import digest
from checks.config.registry import Check
from checks.doctor.diagnosis import Diagnosis
from checks.findings import Finding, lacked_a_port
from checks.locks import try_lock
from checks.results.report import Report
from checks.run.bytecode import drop_stale_bytecode
from checks.run.process import Outcome, tail
from checks.run.runner import Job, Runner
from checks.run.trace import Connection
from checks.text import duration
from gate.ledger import check_runs
from gate.ledger.check_runs import CheckRun
from gate.verify.cache_keys import Key
from gate.verify.jobs import Jobs
from gate.verify.observer import Observer
from gate.verify.reuse import Reuse
from gate.verify.stored_results import save_report
from gate.verify.traced_passes import save_usage
from gate.verify.verdicts import CheckResult, Reason, TestCounts
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

if TYPE_CHECKING:
    from gate.verify.attempt import Attempt, AttemptResult

_LOCK_NAME_LENGTH = 4  # lock files are never deleted, so their number is bounded; a collision only costs a wait
_SETTLE_SECONDS = 0.25
_POSTPONE_SECONDS = 1.0  # how long other work waits for a spare slot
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
        observer: Observer,
        tree: str,
    ) -> None:
        self._workspace, self._verification_id, self._results = workspace, verification_id, results
        self._state, self._contexts, self._reuse = state, diagnosis.contexts, reuse
        self._observer, self._tree = observer, tree
        self._claims: list[tuple[set[str], int]] = []
        self._jobs = Jobs(workspace, verification_id, diagnosis.contexts, results, reuse)
        self._failures: Counter[str] = Counter()
        self._failed_earlier: set[str] = set()
        self._unsettled: list[str] = []
        self._settle_at = 0.0
        self.findings: list[Finding] = []
        self.reports: dict[str, Report | None] = {}
        self.not_run: dict[str, Reason] = {}
        """Why a check that was started neither passed nor failed."""

    def run(self, groups: list[list[Check]], meanwhile: Callable[[], None]) -> None:
        """Fill in the verification's results for these groups. `meanwhile` is called while waiting for them."""
        waiting = [_Group(checks, self._reuse.failures(checks), time.time()) for checks in groups]
        postponed_until = time.monotonic() + _POSTPONE_SECONDS
        drop_stale_bytecode(self._state.checkout)
        try:
            with Runner(self._workspace.locks, self._workspace.settings.jobs, self._report) as runner:
                while waiting or runner.busy:
                    waiting = [group for group in waiting if not self._admit(group, runner.add)]
                    for name, outcome in runner.poll():
                        self._finish(name, outcome, runner)
                    if self._reuse.options.fail_fast and any(result.failed for result in self._results.values()):
                        not_queued = (check.name for group in waiting for check in group.checks)
                        for name in [*self._jobs.unfinished, *not_queued]:
                            self._results[name].why, self._results[name].log = "another check failed first", None
                            self._workspace.progress.step(name, "failed", "stopped")
                        break
                    self._workspace.progress.checkpoint()
                    for _, lock in self._claims:
                        os.utime(lock)
                    if self._unsettled and (waiting or runner.busy) and time.monotonic() >= self._settle_at:
                        self._settle(is_final=False)
                    if (runner.has_spare_slot and not waiting) or time.monotonic() > postponed_until:
                        meanwhile()
            self._settle()
        except KeyboardInterrupt:
            with contextlib.suppress(Exception):
                self._settle()
            raise
        finally:
            self._jobs.close()
            for _, lock in self._claims:
                os.close(lock)

    def _admit(self, group: _Group, start: Callable[[list[Job]], None]) -> bool:
        """Reuse or queue the group's checks. Return False to keep waiting for an identical run elsewhere."""
        # After a failure there is no pass to wait for, so each waiter runs the checks itself.
        if self._reuse.is_shareable(group.checks) and self._reuse.failures(group.checks) == group.failures_seen:
            identity = [self._reuse.keys[check.name].value for check in group.checks]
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
        start(self._jobs.first(to_run, self._observer.traces))
        self._release()
        return True

    def _report(self, name: str, obstacle: str | None) -> None:
        if obstacle:
            self._workspace.progress.waiting(name, obstacle)
        else:
            self._workspace.progress.step(name, "running", self._results[name].why or "")

    def _finish(self, name: str, outcome: Outcome | None, runner: Runner) -> None:
        result = self._results[name]
        job, attempt = self._jobs.take(name)
        with contextlib.closing(attempt) if attempt else contextlib.nullcontext():
            if outcome is None or attempt is None:
                result.status, result.why = "skipped", "an earlier check did not pass"
            elif outcome.ending == "interrupted":
                self.not_run[name], result.why = "interrupted", "its supervisor was stopped"
            elif outcome.ending == "not-started":
                message = f"The check could not start: {outcome.error}"
                self.findings.append(Finding("missing-program", message, True, name))
                self.not_run[name] = "not-ready"
            else:
                found = attempt.result(outcome)
                self._observer.add(job.check, outcome.trace, attempt.folder, passed=found.status == "passed")
                if again := self._run_again(job, attempt, outcome, found):
                    runner.add([again])
                    return
                self._record(name, outcome, found)
        runner.finish(name, passed=result.status == "passed")
        took = f" in {duration(result.duration_ms)}" if result.exit_code is not None else ""
        self._workspace.progress.step(name, "done" if result.status == "passed" else "failed", f"{result.status}{took}")
        self._release()

    def _run_again(self, job: Job, attempt: "Attempt", outcome: Outcome, found: "AttemptResult") -> Job | None:
        """Return another job for a check that did not pass, if tracing may be the cause or it has retries left."""
        check, result = job.check, self._results[job.check.name]
        if found.status != "passed" and outcome.trace and outcome.trace.may_have_interfered:
            result.why = "without tracing, to rule that out as the cause"
            return self._jobs.make(check, job.priority, attempt.plan, traced=False)
        if found.status == "failed" and self._failures[check.name] < check.retries:
            self._failures[check.name] += 1
            if not lacked_a_port(found.findings, check.name):
                self._failed_earlier.add(check.name)
            result.why = f"retry {self._failures[check.name]} of {check.retries}"
            return self._jobs.make(check, job.priority, attempt.plan, traced=attempt.request.trace)
        return None

    def _record(self, name: str, outcome: Outcome, found: "AttemptResult") -> None:
        result = self._results[name]
        result.status, result.exit_code, result.duration_ms = found.status, outcome.exit_code, outcome.duration_ms
        result.cpu_ms, result.peak_memory_bytes = outcome.cpu_ms, outcome.peak_memory_bytes
        result.output_tail = tail(Path(str(result.log)))
        result.tests = TestCounts.of(found.report) if found.report else None
        result.traced = bool(outcome.trace and outcome.trace.complete)
        self.findings += found.findings
        self.reports[name] = found.report
        save_report(self._workspace.cache, str(result.log), found.report)
        if found.reason:
            self.not_run[name] = found.reason
        if server := self._observer.foreign_server(self._contexts[name].check):
            self._refuse_foreign(name, *_foreign_server(*server))
        if not self._unsettled:
            self._settle_at = max(self._settle_at, time.monotonic() + _SETTLE_SECONDS)
        self._unsettled.append(name)

    def _refuse_foreign(self, name: str, message: str, fix: str, path: str | None = None) -> None:
        self._results[name].status, self.not_run[name] = "not-run", "not-ready"
        self.findings.append(Finding("foreign-code", message, True, name, path, fix=fix))

    def _settle(self, *, is_final: bool = True) -> None:
        """Store the finished checks' results. They are reusable only if nothing changed while they ran."""
        began = time.monotonic()
        if self._observer.settle(self._unsettled, is_final=is_final):
            sound = self._state.is_sound
            keys_now = self._reuse.current_keys() if sound and self._unsettled else {}
            with self._workspace.ledger.transaction():
                for name in self._unsettled:
                    self._store_run(name, keys_now.get(name))
            self._unsettled.clear()
            self._release()
        self._settle_at = time.monotonic() + max(5 * (time.monotonic() - began), _SETTLE_SECONDS)

    def _store_run(self, name: str, key_now: Key | None) -> None:
        result, ledger, key = self._results[name], self._workspace.ledger, self._reuse.keys[name]
        doubts = self._observer.doubts
        if name in doubts and self._reuse.options.clean:
            fix = "Make the check use only this checkout's files"
            self._refuse_foreign(name, f"Even in the clean checkout, {doubts[name].message}", fix, doubts[name].path)
        if self.not_run.get(name) == "not-ready":
            return
        if inherited := next((doubts[each] for each in self._contexts[name].check.after if each in doubts), None):
            doubts.setdefault(name, inherited)
        # A failure cancels a pass even if the failing run changed a dependency.
        counts = name not in doubts and (key_now == key or (self._state.is_sound and result.failed))
        counts = counts and not lacked_a_port(self.findings, name)
        result.key = key.value if counts else None
        run = CheckRun(
            verification_id=self._verification_id,
            name=name,
            key=result.key,
            key_parts=key.parts,
            passed=result.status == "passed",
            clean=self._reuse.options.clean,
            duration_ms=result.duration_ms,
            log=result.log,
            worktree=str(self._workspace.repo.root),
        )
        if counts:
            self._reuse.set_apart_other_inputs(name, passed=run.passed)
        if counts and not run.passed:
            self._reuse.cancel_passes(name)
        if name in self._failed_earlier and run.passed:  # the failure before a retry makes the check flaky
            check_runs.insert(ledger, replace(run, passed=False))
        if counts and (usage := self._observer.usages.get(name)):
            save_usage(self._workspace.cache, str(run.log), self._tree, usage)
            run.trace_key = key.traced if run.passed else None
        check_runs.insert(ledger, run)
        result.flaky = counts and check_runs.is_flaky(ledger, key.value)

    def _release(self) -> None:
        for claim in list(self._claims):
            if claim[0].isdisjoint([*self._jobs.unfinished, *self._unsettled]):
                self._claims.remove(claim)
                os.close(claim[1])


def _foreign_server(connection: Connection, owner: Path) -> tuple[str, str]:
    """Return the message and the fix for a connection to a server that runs from the checkout `owner`."""
    address = f"port {connection.port}" if connection.port else connection.address
    message = f"The check talked to {connection.server} (pid {connection.pid}) on {address}, which runs from {owner}"
    return message, "Stop that server or use another port. If every checkout may share it, list it in `shared_ports`"
