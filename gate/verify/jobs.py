"""Makes the runner's jobs for some checks, and keeps each one's attempt until it has ended."""

import contextlib
import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from checks.config.registry import Check
from checks.context import CheckContext
from checks.results.report import Plan
from checks.run.process import Request
from checks.run.runner import Job
from gate.ledger import check_runs
from gate.ledger.check_runs import CheckRun
from gate.verify.reuse import Reuse, why_not_reused
from gate.verify.stored_results import load_report
from gate.verify.verdicts import CheckResult
from gate.workspace import Workspace

if TYPE_CHECKING:
    from gate.verify.attempt import Attempt


class Jobs:
    """An attempt is prepared, and its modules are imported, only while its supervisor starts up."""

    def __init__(
        self,
        workspace: Workspace,
        verification_id: str,
        contexts: dict[str, CheckContext],
        results: dict[str, CheckResult],
        reuse: Reuse,
    ) -> None:
        self._workspace, self._verification_id = workspace, verification_id
        self._contexts, self._results, self._reuse = contexts, results, reuse
        self.unfinished: dict[str, Job] = {}
        self._attempts: dict[str, Attempt] = {}

    def first(self, checks: list[Check], traces: Callable[[Check], bool]) -> list[Job]:
        """Return a job for each check's first attempt, and note in its result why it runs."""
        ledger, worktree = self._workspace.ledger, str(self._workspace.repo.root)
        last = {check.name: check_runs.latest(ledger, check.name, worktree) for check in checks}
        priorities = _priorities(checks, last, fail_fast=self._reuse.options.fail_fast)
        jobs = []
        for check in checks:
            result = self._results[check.name]
            result.why = result.why or why_not_reused(self._reuse.keys[check.name], last[check.name])
            jobs.append(self.make(check, priorities[check.name], self._plan(last[check.name]), traced=traces(check)))
        return jobs

    def make(self, check: Check, priority: float, plan: Plan, *, traced: bool) -> Job:
        job = self.unfinished[check.name] = Job(check, partial(self._prepare, check.name, plan, traced), priority)
        return job

    def take(self, name: str) -> "tuple[Job, Attempt | None]":
        """Return a job that has ended, and its attempt unless it was skipped. The caller must close that."""
        return self.unfinished.pop(name), self._attempts.pop(name, None)

    def close(self) -> None:
        for attempt in self._attempts.values():
            attempt.close()

    def _prepare(self, name: str, plan: Plan, traced: bool) -> Request:
        from gate.verify.attempt import Attempt

        label = "".join(each if each.isalnum() and each.isascii() else "-" for each in name)
        log = self._workspace.new_log(f"{self._verification_id}-{label}-{os.urandom(3).hex()}")
        self._results[name].log = str(log)
        attempt = self._attempts[name] = Attempt(self._contexts[name], log, plan, self._secrets, traced=traced)
        return attempt.request

    @cached_property
    def _secrets(self) -> list[bytes]:
        from checks.secrets import find_secrets

        contexts = list(self._contexts.values())
        return find_secrets(contexts[0].checkout, contexts[0].registry, *(context.env for context in contexts))

    def _plan(self, last: CheckRun | None) -> Plan:
        options, report = self._reuse.options, None
        if options.fail_fast and last and not last.passed:
            with contextlib.suppress(KeyError):
                report = load_report(self._workspace.cache, last.log)
        return Plan(options.fail_fast, report.with_status("failed") if report else (), options.keep_going)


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
