"""Decides which checks can reuse an earlier pass, and which must run."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from checks.config.registry import Check
from checks.results.report import Report
from checks.tracing.records import Usage
from gate.ledger import check_runs
from gate.ledger.check_runs import CheckRun
from gate.ledger.store import timestamp
from gate.verify.cache_keys import Key
from gate.verify.stored_results import MAX_AGE_SECONDS, load_report
from gate.verify.traced_passes import TracedPasses
from gate.verify.verdicts import CheckResult, TestCounts
from gate.workspace import Workspace


class Options(NamedTuple):
    names: Sequence[str] = ()
    """The checks to run. Empty means all."""
    fresh: bool = False
    clean: bool = False
    fail_fast: bool = False
    keep_going: bool = False
    """Run every test that can run, even if the project stops at the first failure."""


def grouped(checks: list[Check]) -> list[list[Check]]:
    """Split `checks` into the groups that `after` connects, keeping their dependency order."""
    groups: list[list[Check]] = []
    for check in checks:
        tied = [group for group in groups if any(member.name in check.after for member in group)]
        groups = [group for group in groups if group not in tied]
        groups.append([*(member for group in tied for member in group), check])
    return groups


class Reuse:
    def __init__(
        self, workspace: Workspace, keys: Callable[[], dict[str, Key]], traced: TracedPasses, options: Options
    ):
        self._ledger, self._cache, self._traced, self.options = workspace.ledger, workspace.cache, traced, options
        self.usages: dict[str, Usage] = {}
        """What each check's reusable pass used, if it was traced."""
        self.current_keys = keys
        self.keys = keys()
        """The keys before any check ran."""
        self.reports: dict[str, Report | None] = {}
        """The test report of each check's reusable pass."""

    def is_shareable(self, group: list[Check]) -> bool:
        return len(self._never_reused(group)) < len(group)

    def failures(self, group: list[Check]) -> list[int]:
        return [check_runs.last_failure(self._ledger, self.keys[check.name].value) for check in group]

    def apply(self, group: list[Check], results: Mapping[str, CheckResult], *, whole: bool = False) -> list[Check]:
        """Fill in the results that are reused, and return the checks that must run. With `whole`: all or none."""
        excluded = self._never_reused(group)
        passes = {check.name: self._pass(check.name, excluded) for check in group if check.name not in excluded}
        if whole and (excluded or not all(passes.values())):
            return group
        needed_by: dict[str, str] = {}
        to_run = []
        for check in reversed(group):
            key, result, stored_pass = self.keys[check.name].value, results[check.name], passes.get(check.name)
            if stored_pass and check.name not in needed_by:
                result.status, result.reused, result.exit_code, result.key = "passed", True, 0, key
                result.reused_from, result.log = stored_pass.verification_id, stored_pass.log
                result.duration_ms, result.flaky = stored_pass.duration_ms, check_runs.is_flaky(self._ledger, key)
                result.traced = stored_pass.trace_key is not None
                if report := self.reports[check.name]:
                    result.tests = TestCounts.of(report)
            else:
                result.why = f"{needed_by[check.name]} needs its output" if stored_pass else excluded.get(check.name)
                needed_by |= dict.fromkeys(check.after, check.name)
                to_run.append(check)
        return to_run[::-1]

    def cancel_passes(self, name: str) -> None:
        """After a failure here, stop reusing the traced passes from other trees that it contradicts."""
        for run, _, why_not in self._candidates(name):
            if run.trace_key and not why_not:
                check_runs.cancel_traced_pass(self._ledger, run)

    def set_apart_other_inputs(self, name: str, *, passed: bool) -> None:
        """Keep a run with this key and the opposite outcome from making the check flaky, if its inputs differed."""
        for run in check_runs.with_outcome(self._ledger, self.keys[name].value, passed=not passed):
            if self._traced.has_outside_change(run):
                check_runs.forget_key(self._ledger, run)

    def _pass(self, name: str, reasons: dict[str, str]) -> CheckRun | None:
        """Return a pass that is reusable here. If the newest traced one is not, note the cause in `reasons`."""
        causes = []
        for run, usage, why_not in self._candidates(name):
            if why_not:
                causes.append(why_not)
                continue
            with contextlib.suppress(KeyError):
                self.reports[name] = load_report(self._cache, run.log)
                if usage:
                    self.usages[name] = usage
                return run
        if causes:
            reasons[name] = causes[0]
        return None

    def _candidates(self, name: str) -> Iterator[tuple[CheckRun, Usage | None, str | None]]:
        key = self.keys[name]
        runs = check_runs.passes(self._ledger, key.value, key.traced, MAX_AGE_SECONDS, clean_only=self.options.clean)
        yield from ((run, None, None) for run in runs if run.trace_key is None)
        yield from self._traced.compare([run for run in runs if run.trace_key], key.value)

    def _never_reused(self, group: list[Check]) -> dict[str, str]:
        """Map each check that must run to the reason. Later checks must run too, since their input may be new."""
        excluded: dict[str, str] = {}
        for check in group:
            if self.options.fresh or not check.reuse:
                excluded[check.name] = "--fresh" if self.options.fresh else "reuse = false"
            elif earlier := excluded.keys() & check.after:
                excluded[check.name] = f"{min(earlier)} is never reused"
        return excluded


def why_not_reused(key: Key, last: CheckRun | None) -> str | None:
    """Explain why a check runs again, given its last run."""
    if last is None:
        return None
    if changed := [name for name, value in key.parts.items() if last.key_parts.get(name) != value]:
        return f"{', '.join(changed)} changed"
    if not last.passed:
        return "failed last time"
    return "its pass expired" if last.at < timestamp(-MAX_AGE_SECONDS) else "no pass to reuse"
