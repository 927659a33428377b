"""Starts a check once, with the test runners' adapters applied, and works out its status from what it reported."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import argv_of
from checks.context import CheckContext
from checks.doctor.diagnosis import explain_failure
from checks.findings import Finding
from checks.results import collect
from checks.results.report import Launch, Plan, Report, ReportError
from checks.run.environment import withheld_variables
from checks.run.masking import masked
from checks.run.process import Outcome, Request, tail
from checks.text import count, format_list
from gate.verify.verdicts import CheckStatus, Reason


class AttemptResult(NamedTuple):
    status: CheckStatus
    report: Report | None
    findings: list[Finding]
    reason: Reason | None = None
    """Why the run is neither a pass nor a failure."""


class Attempt:
    def __init__(self, context: CheckContext, log: Path, plan: Plan, secrets: list[bytes], *, traced: bool) -> None:
        self._context, self._name, self.plan = context, context.check.name, plan
        self.folder = Path(tempfile.mkdtemp(prefix="foremerge-"))
        self._launch = Launch(context, dict(context.env), self.folder, log, plan)
        collect.prepare(self._launch)
        check = context.check
        self.request = Request(
            argv_of(check.command),
            context.cwd,
            self._launch.env,
            log,
            check.timeout_seconds,
            trace=traced,
            secrets=secrets,
        )

    def close(self) -> None:
        shutil.rmtree(self._launch.folder, ignore_errors=True)

    def result(self, outcome: Outcome) -> AttemptResult:
        """Return the result of a run that exited or timed out."""
        try:
            report, unreadable = self._read_report(), []
        except ReportError as error:
            report, unreadable = None, [Finding("no-tests-ran", self._masked(str(error)), outcome.passed, self._name)]
        if not outcome.passed:
            causes = explain_failure(self._context, outcome.exit_code, tail(self._launch.log), os.environ)
            causes = [replace(cause, message=self._masked(cause.message)) for cause in causes]
            if any(cause.blocking for cause in causes):
                return AttemptResult("not-run", None, causes, "not-ready")
            return AttemptResult("timeout" if outcome.ending == "timeout" else "failed", report, causes + unreadable)
        if unreadable:
            return AttemptResult("not-run", None, unreadable, "no-tests-ran")
        if report is None:
            return AttemptResult("passed", None, [])
        if report.with_status("failed"):
            message = f"The command exited with 0, but {count(len(report.with_status('failed')), 'test')} failed"
            return AttemptResult("failed", report, [Finding("hidden-failure", message, check=self._name)])
        if not (report.finished and report.with_status("passed")):
            return AttemptResult("not-run", report, [self._why_no_tests(report)], "no-tests-ran")
        return AttemptResult("passed", report, self._skipped_for_a_variable(report))

    def _read_report(self) -> Report | None:
        """Read the runners' reports and mask them, since they do not pass through the log."""
        if (report := collect.read(self._launch)) is None:
            return None
        mask = self._masked
        texts = "\n".join([f"{test.id}\n{test.message}\n{test.rerun}" for test in report.tests])
        if mask(texts) == texts:  # one search is much faster than one for each test
            return report
        tests = [
            test._replace(id=mask(test.id), message=mask(test.message), rerun=test.rerun and mask(test.rerun))
            for test in report.tests
        ]
        return report._replace(tests=tests)

    def _masked(self, text: str) -> str:
        return text and masked(text, self.request.secrets)

    def _why_no_tests(self, report: Report) -> Finding:
        skipped = report.with_status("skipped")
        fix = None
        if not report.finished:
            message = "The test runner stopped before it finished, though it exited with 0"
            fix = "Look for an exit call, such as os._exit or process.exit, in the code under test"
        elif skipped:
            reasons = list(dict.fromkeys(test.message[:100] for test in skipped if test.message))
            message = f"No test passed: {len(skipped)} skipped" + (f" ({format_list(reasons, 2)})" if reasons else "")
            fix = self._pass_env_advice(report) or "If the tests need a variable, add it to `pass_env` on the trunk"
        else:
            message = "The test runner found no tests to run"
            fix = "Check which tests the command selects. A filter such as --changed finds nothing after a commit"
        return Finding("no-tests-ran", message, True, self._name, fix=fix)

    def _skipped_for_a_variable(self, report: Report) -> list[Finding]:
        advice = self._pass_env_advice(report)
        message = "Tests were skipped for a variable that the check was not given"
        return [Finding("tests-skipped", message, check=self._name, fix=advice)] if advice else []

    def _pass_env_advice(self, report: Report) -> str | None:
        reasons = "\n".join({test.message for test in report.with_status("skipped")})
        names = withheld_variables(reasons, self._context.env, os.environ)
        return f"Add {format_list(names)} to this check's `pass_env` on the trunk" if names else None
