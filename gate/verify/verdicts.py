"""The records of a verification and its checks, and how reasons become a verdict and a next step."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

from checks.config.registry import Policy
from checks.findings import Finding
from checks.hints import DOCTOR_FIX, VERIFY
from checks.results.report import Report

Verdict = Literal["VERIFIED", "FAILED", "UNVERIFIED"]
CheckStatus = Literal["passed", "failed", "timeout", "skipped", "not-run"]

# In order of rank: the first that applies is the verification's `reason`.
Reason = Literal[
    "check-failed",
    "timeout",
    "interrupted",
    "changed-during-run",
    "protected-path",
    "registry-uncommitted",
    "uncommitted-changes",
    "not-ready",
    "no-tests-ran",
    "tests-changed",
    "no-checks",
    "partial",
]
FAILURES: frozenset[Reason] = frozenset(["check-failed", "timeout"])
GATE_CHANGES: frozenset[Reason] = frozenset(["protected-path", "registry-uncommitted"])

# Agents read these, so they never mention an override. `{run}` becomes "run `foremerge verify`".
_NEXT_STEPS: dict[Reason, str] = {
    "check-failed": "Fix the failure, commit, and {run} again.",
    "timeout": "Find what hangs or is slow, commit, and {run} again.",
    "interrupted": "{Run} again.",
    "changed-during-run": "{Run} again and change nothing meanwhile. "
    "If a check regenerates these files, they belong in its `rewrites`.",
    "protected-path": "Undo the change to what is protected, or ask a person to review it.",
    "registry-uncommitted": "Commit foremerge.toml on {trunk}: only the trunk's registry can verify work.",
    "uncommitted-changes": "Commit these changes, or remove or ignore them, and {run} again.",
    "not-ready": "{fix}, then {run} again.",
    "no-tests-ran": "Make the tests run to their end, commit, and {run} again.",
    "tests-changed": "Make these tests pass again as they were written. If the task is meant to change what they "
    "expect, say why, and ask a person to run `foremerge review`.",
    "no-checks": "Register checks with `foremerge init` or `foremerge checks set NAME -- COMMAND`, "
    "and commit foremerge.toml on {trunk}.",
    "partial": "{Run} with no check named.",
}
_INTERFACE_CHANGED = (
    "The base's tests use a name or module that this change renamed or removed. A deliberate interface change needs "
    "a person's review: say why, and ask them to run `foremerge review`. Otherwise, keep the old name working."
)
# How Python, Node, Jest, Vite, TypeScript, Go and Rust report a missing module, export or function.
_MISSING_NAME = r"""(?x) ModuleNotFoundError | cannot\ import\ name | module\ '[\w.]+'\ has\ no\ attribute
    | Cannot\ find\ (module|package) | does\ not\ provide\ an\ export | Named\ export\ .*\ not\ found
    | Failed\ to\ (resolve\ import|load\ url) | has\ no\ exported\ member | is\ not\ a\ (function|constructor)
    | \.go:[\d:]+\ undefined: | unresolved\ import"""
_NOT_YOURS = "This fails on {trunk} already, so it is not yours to fix. Tell a person, and rebase once it is fixed."


@dataclass
class FailedTest:
    """One failure in a test report."""

    id: str
    file: str | None
    line: int | None
    message: str
    rerun: str | None
    """A command that runs only this test."""
    on_trunk: bool = False
    """Whether it fails on the base too."""


@dataclass
class TestCounts:
    """The summary of a check's test report."""

    passed: int
    failed: int
    skipped: int
    failures: list[FailedTest]
    """The first 1,000. Only the first 50 have a message."""

    @classmethod
    def of(cls, report: Report) -> Self:
        failed = report.with_status("failed")
        failures = [
            FailedTest(test.id, test.file, test.line, test.message if number < 50 else "", test.rerun)
            for number, test in enumerate(failed[:1000])
        ]
        return cls(len(report.with_status("passed")), len(failed), len(report.with_status("skipped")), failures)


@dataclass(frozen=True)
class ChangedTest:
    """A test that passes on the base and, as the base wrote it, does not pass on the candidate."""

    check: str
    id: str
    """For a check with no test report, the path of a changed test file."""
    change: Literal["fails", "skipped", "gone", "edited"]
    file: str | None = None
    message: str = ""

    @property
    def lacks_a_name(self) -> bool:
        """Whether the test fails because a module or a name in one does not exist."""
        return self.change == "fails" and re.search(_MISSING_NAME, self.message) is not None


@dataclass
class CheckResult:
    """One check's part of a verification, whether it ran or was reused."""

    name: str
    status: CheckStatus = "not-run"
    reused: bool = False
    exit_code: int | None = None
    duration_ms: int = 0
    """For a reused pass, how long it took when it ran."""
    log: str | None = None
    output_tail: str = ""
    command: str = ""
    cpu_ms: int | None = None
    peak_memory_bytes: int | None = None
    reused_from: str | None = None
    """The verification in which the check passed."""
    why: str | None = None
    """Why it ran again, or did not run."""
    flaky: bool = False
    """Whether it has both passed and failed with the same cache key."""
    key: str | None = None
    traced: bool = False
    tests: TestCounts | None = None
    """None if the check gave no test report."""
    fails_on_trunk: bool = False
    """Whether it fails on the base too, and no failure is new."""

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        result = cls(**record)
        if tests := record.get("tests"):
            result.tests = replace(TestCounts(**tests), failures=[FailedTest(**each) for each in tests["failures"]])
        return result

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "timeout")


@dataclass(frozen=True)
class Verification:
    """One evaluation of a commit, with its verdict."""

    id: str
    commit: str
    tree: str
    branch: str | None
    worktree: str
    trunk: str
    trunk_commit: str
    policy: Policy
    started_at: str
    verdict: Verdict = "UNVERIFIED"
    reason: Reason | None = "interrupted"
    reasons: list[Reason] = field(default_factory=list)
    """Every reason that applies, by rank."""
    intent_id: str | None = None
    changeset_id: str | None = None
    checks: list[CheckResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    next_step: str | None = None
    fixable: bool = False
    """Whether `doctor --fix` has an untried fix for what kept checks from running."""
    clean: bool = False
    override_reason: str | None = None
    """Why a person let the candidate's own registry run."""
    duration_ms: int = 0
    base: str | None = None
    """The commit whose tests judged the change."""
    changed_tests: list[ChangedTest] = field(default_factory=list)
    deferred: list[str] = field(default_factory=list)
    """The `stage = "land"` checks, which are still to come."""

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        checks = [CheckResult.from_record(check) for check in record["checks"]]
        findings = [Finding(**finding) for finding in record["findings"]]
        changed_tests = [ChangedTest(**each) for each in record.get("changed_tests", ())]
        return replace(cls(**record), checks=checks, findings=findings, changed_tests=changed_tests)

    @property
    def passed(self) -> bool:
        """Whether it is VERIFIED, or would be except for a change to the gate that a person allowed."""
        return not set(self.reasons) - (GATE_CHANGES if self.override_reason else set())

    @property
    def fails_only_on_trunk(self) -> bool:
        """Whether it FAILED, and every failure happens on the base too."""
        return self.verdict == "FAILED" and all(check.fails_on_trunk for check in self.checks if check.failed)

    @property
    def only_changes_interface(self) -> bool:
        """Whether the changed tests fail only because a name or module that they use is renamed or removed."""
        # An import error can stop a runner, so that the other tests count as gone.
        causes = [test for test in self.changed_tests if test.change != "gone"]
        return bool(causes) and all(test.lacks_a_name for test in causes)

    def concluded(self, reasons: set[Reason]) -> Self:
        """Return a copy with the verdict and the next step that follow from these reasons."""
        if not reasons:
            return replace(self, verdict="VERIFIED", reason=None)
        ranked = sorted(reasons, key=get_args(Reason).index)
        verdict: Verdict = "FAILED" if reasons & FAILURES else "UNVERIFIED"
        result = replace(self, verdict=verdict, reason=ranked[0], reasons=ranked)
        if result.passed:
            return result
        if result.fails_only_on_trunk and "tests-changed" in reasons:
            ranked = ["tests-changed"]
        elif result.fails_only_on_trunk:
            return replace(result, next_step=_NOT_YOURS.format(trunk=self.trunk))
        first = next(reason for reason in ranked if not (self.override_reason and reason in GATE_CHANGES))
        if first == "tests-changed" and self.only_changes_interface:
            return replace(result, next_step=_INTERFACE_CHANGED)
        fix = DOCTOR_FIX.hint("{Run}") if self.fixable else "Fix what the findings name"
        return replace(result, next_step=VERIFY.hint(_NEXT_STEPS[first], trunk=self.trunk, fix=fix))
