"""Checks that each test that passes on the base also passes, unedited, on the candidate.

A check that passed on the candidate is compared with its result on the base. If the candidate changed test files, the
check also runs on the candidate's code with the base's test files. So does a check that only has the base's failures,
because a person may waive those, and would land a hidden failure with them. Changed files that may be
either test support or product get one more run, which can only add to what the others found.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import Check
from checks.findings import Finding
from checks.results.report import Report
from checks.text import count
from gate.git.trees import changes_between
from gate.verify.against_base.comparison import dropped, stopped_passing
from gate.verify.against_base.inline_tests import edited_inline_tests
from gate.verify.checkout_run import CheckoutRun
from gate.verify.runs import Runs
from gate.verify.stored_results import TreeResult, load_result
from gate.verify.test_files.changes import find_changes
from gate.verify.test_files.linters import is_linter
from gate.verify.test_files.records import SuiteChanges, SupportChanges
from gate.verify.verdicts import ChangedTest, Reason

_MAX_FINDINGS = 20
_NO_TESTS = Report([], finished=False)
# New code is covered by new tests, so the base's tests alone may rightly miss a coverage threshold.
_COVERAGE_THRESHOLD = r"(?i)coverage.*(?:threshold|not reached|less than|does not meet)|fail[-_]under"
_DESCRIPTIONS = {
    "fails": "passes on the base, and the base's version of it fails on this code",
    "skipped": "passes on the base, and is now skipped",
    "gone": "passes on the base, and no longer runs",
    "edited": "is inside a product file, and was edited or removed",
}


class BaseTestsResult(NamedTuple):
    changed: list[ChangedTest]
    findings: list[Finding]
    reasons: set[Reason]


def run_base_tests(runs: Runs, own: CheckoutRun, base: str, commit: str, *, fresh: bool) -> BaseTestsResult:
    """Find the base's tests that `commit` changed, in the checks that passed in `own`."""
    comparison = _Comparison(runs, own, base, commit, fresh)
    changed = comparison.changed_tests()
    is_blocking = runs.registry.tests.changes == "review"
    findings = list(_findings(changed[:_MAX_FINDINGS], is_blocking))
    if len(changed) > _MAX_FINDINGS:
        message = f"The same applies to {count(len(changed) - _MAX_FINDINGS, 'more test')}"
        findings.append(Finding("tests-changed", message, is_blocking))
    for name, problem in comparison.not_run.items():
        message = f"This change edits tests, and the base's tests could not run in the clean checkout: {problem}"
        findings.append(Finding("base-tests-not-run", message, is_blocking, name))
    for name, result in comparison.on_base.items():
        if result.problem and name not in comparison.not_run:
            message = f"The results were not compared with the base's, which could not run: {result.problem}"
            findings.append(Finding("base-tests-not-run", message, check=name))
    reasons: set[Reason] = set()
    if is_blocking and changed:
        reasons.add("tests-changed")
    if is_blocking and comparison.not_run:
        reasons.add("not-ready")
    return BaseTestsResult(changed, findings, reasons)


def cache_test_changes(runs: Runs, own: CheckoutRun, base: str) -> None:
    """Find the changed test files ahead of `run_base_tests`, if the base's results are stored. No check is started."""
    stored = [load_result(runs.workspace.cache, runs.tree_of(base), check) for check in own.checks]
    if any(result and result.report for result in stored):
        _test_changes(runs, own, base, filter(None, stored))


def _test_changes(
    runs: Runs, own: CheckoutRun, base: str, on_base: Iterable[TreeResult]
) -> tuple[SuiteChanges, SupportChanges]:
    reports = (result.report for result in on_base if result.report)
    reported = sorted({test.file for report in reports for test in report.tests if test.file})
    trees = runs.tree_of(base), own.content.tree  # a landing's merge commit often has the same tree
    return find_changes(runs.workspace, runs.registry, *trees, reported)


class _Comparison:
    def __init__(self, runs: Runs, own: CheckoutRun, base: str, commit: str, fresh: bool) -> None:
        self._runs = runs
        self._own = own
        self._base = base
        self._commit = commit
        self._fresh = fresh
        self._passed = {name for name, result in own.results.items() if result.status == "passed"}
        waivable = {name for name, result in own.results.items() if result.fails_on_trunk and result.tests}
        self._checks = [check for check in own.checks if check.name in self._passed | waivable]
        self.on_base = runs.results_on(base, list(filter(self._has_tests, self._checks)), "base")
        self.not_run: dict[str, str] = {}
        """Why a check could not run with the base's test files."""
        self._suite, self._support = _test_changes(runs, own, base, self.on_base.values())
        tested = [check for check in self._checks if not is_linter(own.diagnosis.contexts[check.name])]
        self._with_tests = self._run_on(self._suite.with_base_tests, tested, "base's tests")
        self._with_support = self._run_on(self._support.with_base_support, tested, "base's helpers")
        self._with_scripts = self._run_on(self._support.with_base_scripts, tested, "base's scripts")
        passed = [check for check in self._checks if check.name in self._passed]
        self._with_config = self._run_on(self._suite.with_base_config, passed, "base's config")

    def changed_tests(self) -> list[ChangedTest]:
        """Return the changed tests, failures first.

        The base's result from any worktree can show that no test changed. Reporting a change needs the base's result
        from a clean checkout.
        """
        suspects = [check for check in self._checks if self._is_suspect(check)]
        self.on_base |= self._runs.results_on(self._base, suspects, "base", clean_only=True)
        self._require_clean_passes(suspects)
        changed = {(test.check, test.id): test for check in suspects for test in reversed(self._compare(check))}
        return sorted(changed.values(), key=lambda test: (test.change != "fails", test.check, test.id))

    def _require_clean_passes(self, suspects: Sequence[Check]) -> None:
        """Record the checks that pass only in a worktree. With no pass on the base, they would clear any change."""
        unproven = [
            check
            for check in suspects
            if check.name in self._passed and not self._own.tree_result(check).clean and self._lacks_passes(check)
        ]
        for name, result in self._runs.results_on(self._commit, unproven, "clean checkout", clean_only=True).items():
            if result.status != "passed":
                self.not_run[name] = f"{name} passes only in this worktree. `foremerge verify --clean` shows why"

    def _lacks_passes(self, check: Check) -> bool:
        """Whether nothing passed on the base, and the run with the base's test files did not pass either."""
        on_base, rerun = self.on_base[check.name], self._with_tests.get(check.name)
        if on_base.status == "passed" or (on_base.report and on_base.report.with_status("passed")):
            return False
        return rerun is not None and rerun.status != "passed"

    def _has_tests(self, check: Check) -> bool:
        """Whether the check reports tests, or would have if the change had not kept its runner from starting."""
        if self._own.tree_result(check).report:
            return True
        context = self._own.diagnosis.contexts[check.name]

        def starts_a_runner() -> bool:
            from checks.results import collect

            return collect.starts_a_runner(context)

        return self._runs.workspace.cache.remember(("starts a runner", context.invocations), starts_a_runner)

    def _run_on(self, tree: str | None, checks: Sequence[Check], label: str) -> dict[str, TreeResult]:
        results = self._runs.results_on(tree, checks, label, clean_only=True, fresh=self._fresh) if tree else {}
        self.not_run |= {
            name: result.problem for name, result in results.items() if result.status == "not-run" and result.problem
        }
        return {name: result for name, result in results.items() if name not in self.not_run}

    def _is_suspect(self, check: Check) -> bool:
        extra_runs = (self._with_tests, self._with_config, self._with_support, self._with_scripts)
        reruns = (results[check.name] for results in extra_runs if check.name in results)
        return any(rerun.status != "passed" for rerun in reruns) or any(self._compare(check))

    def _compare(self, check: Check) -> list[ChangedTest]:
        return (
            list(self._compare_tests(check))
            or self._compare_support(check.name, self._with_support.get(check.name))
            or self._compare_support(check.name, self._with_scripts.get(check.name))
        )

    def _compare_support(self, name: str, rerun: TreeResult | None) -> list[ChangedTest]:
        """Return the base's tests that need the candidate's version of a helper, golden file, alias or script."""
        on_base = self.on_base.get(name)
        if not on_base or not rerun or rerun.problem:
            return []
        lost = []
        if on_base.report and rerun.report:
            stopped = stopped_passing(name, on_base.report, rerun.report, ())
            lost = [test for test in stopped if not self._was_moved_with_its_code(test)]
        if not lost and on_base.status == "passed":
            lost = list(self._failures_without_tests(name, self._support.files, rerun))
        return lost

    def _compare_tests(self, check: Check) -> Iterator[ChangedTest]:
        name = check.name
        if (on_base := self.on_base.get(name)) is None:
            return
        rerun = self._with_tests.get(name)
        own = self._own.tree_result(check).report or _NO_TESTS
        if name not in self._passed and (not rerun or rerun.problem):
            return  # The candidate's run may have stopped at a failure, so a test that it lacks proves nothing.
        lost: list[ChangedTest] = []
        if on_base.report:
            # A rerun has a problem if a check that it runs `after` failed. `_failures_without_tests` reports that.
            as_written = (rerun.report or _NO_TESTS) if rerun and not rerun.problem else own
            stopped = stopped_passing(name, on_base.report, as_written, () if rerun else self._suite.files)
            lost = [test for test in stopped if not self._was_moved_with_its_code(test)]
            yield from lost
            inline = edited_inline_tests(
                self._runs.workspace, self._base, self._commit, on_base.report.with_status("passed")
            )
            yield from (ChangedTest(name, test.id, "edited", test.file) for test in inline)
            if name in self._passed:
                yield from dropped(name, on_base.report, own, self._suite.files)
        # A base that could not run is taken to pass, so that a failure with its tests still gets a review.
        if (on_base.status == "passed" or on_base.problem) and not lost:
            yield from self._failures_without_tests(name, self._suite.files, rerun, self._with_config.get(name))

    def _was_moved_with_its_code(self, test: ChangedTest) -> bool:
        """Whether an absent test is inside a changed product file. `edited_inline_tests` follows those."""
        if test.change != "gone" or test.file in self._suite.files:
            return False
        changes = changes_between(self._runs.workspace.repo, self._base, self._commit)
        return any(change.path == test.file for change in changes)

    def _failures_without_tests(self, name: str, files: list[str], *reruns: TreeResult | None) -> Iterator[ChangedTest]:
        """Blame the changed files if the check fails with the base's versions, and no reported test says why."""
        for rerun in reruns:
            if rerun and rerun.status != "passed" and not _were_expected_to_fail(rerun, self.on_base[name]):
                from checks.run.process import tail

                output = tail(Path(rerun.log)) if rerun.log and Path(rerun.log).exists() else rerun.problem
                if not (_every_test_passed(rerun.report) and re.search(_COVERAGE_THRESHOLD, output)):
                    message = "\n".join(output.strip().splitlines()[-8:])[-1000:]
                    yield from (ChangedTest(name, path, "fails", path, message) for path in files)


def _were_expected_to_fail(rerun: TreeResult, on_base: TreeResult) -> bool:
    """Whether only tests that the base skipped failed. A strict `xfail` fails once its bug is fixed."""
    if not (rerun.report and rerun.report.finished and on_base.report):
        return False
    failed = {test.id for test in rerun.report.with_status("failed")}
    return bool(failed) and failed <= {test.id for test in on_base.report.with_status("skipped")}


def _every_test_passed(report: Report | None) -> bool:
    return bool(report and report.finished and report.with_status("passed") and not report.with_status("failed"))


def _findings(changed: Sequence[ChangedTest], is_blocking: bool) -> Iterator[Finding]:
    """Yield a finding for each test. A cause that several tests share, such as an import error, is given once."""
    previous = ""
    for test in changed:
        if test.id == test.file and test.change == "fails":
            message = f"{test.check} fails with the base's version of {test.id}"
        else:
            message = f"{test.id} {_DESCRIPTIONS[test.change]}"
        if test.message not in ("", previous):
            message += f"\n{test.message}"
        previous = test.message
        yield Finding("tests-changed", message, is_blocking, test.check, test.file)
