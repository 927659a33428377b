"""What a changeset may land with although it is not VERIFIED: only what was waived when it was accepted or approved."""

from typing import NamedTuple

from gate.accept.approvals import Approved, TestKey, blocking_tests, find_approved, keys_of
from gate.ledger.changesets import Changeset
from gate.verify.verdicts import FAILURES, GATE_CHANGES, ChangedTest, CheckResult, Verification
from gate.verify.verifications import get_verification
from gate.workspace import Workspace


class Waivers(NamedTuple):
    """Only changesets with equal waivers share a batch, so that one's waiver cannot hide another's failure."""

    overridden: str | None = None
    """The changeset's id if a person overrode the gate, so that its waivers equal no other's."""
    own_registry: bool = False
    """It may change the gate, and is verified with the registry that results."""
    protected_paths: frozenset[str] = frozenset()
    may_fail: frozenset[str] = frozenset()
    failing_tests: frozenset[TestKey] = frozenset()
    """A check of `may_fail` that has tests here may fail in those tests only."""
    may_not_run: frozenset[str] = frozenset()
    may_run_no_tests: frozenset[str | None] = frozenset()
    may_be_unready: bool = False
    may_lack_checks: bool = False
    changed_tests: frozenset[TestKey] = frozenset()
    """The base tests that it is known to change. The advisory policy waives these without an approval."""
    approved: Approved = Approved()

    def accepts(self, verification: Verification) -> bool:
        if self.overridden is None and verification.policy != "advisory" and verification.reasons:
            return False
        waivable = FAILURES | GATE_CHANGES
        if self.may_be_unready:
            waivable |= {"not-ready"}
        if self.may_lack_checks:
            waivable |= {"no-checks"}
        if self.may_run_no_tests and _without_tests(verification) <= self.may_run_no_tests:
            waivable |= {"no-tests-ran"}
        if verification.changed_tests and not self.unapproved(verification):
            waivable |= {"tests-changed"}
        return waivable.issuperset(verification.reasons) and not self.unmet(verification)

    def unmet(self, verification: Verification) -> list[str]:
        """Return the checks that did not pass and are not waived."""
        return [check.name for check in verification.checks if check.status != "passed" and not self._waives(check)]

    def unapproved(self, verification: Verification) -> list[ChangedTest]:
        missing = self.approved.missing(blocking_tests(verification))
        if verification.policy == "advisory":
            return [test for test in missing if (test.check, test.id) not in self.changed_tests]
        return missing

    def new_failures(self, check: CheckResult) -> list[str]:
        """Return the ids of a check's failing tests that are not waived."""
        failures = check.tests.failures if check.tests else []
        return [test.id for test in failures if (check.name, test.id) not in self.failing_tests]

    def _waives(self, check: CheckResult) -> bool:
        if not check.failed:
            return check.name in self.may_not_run
        if all(name != check.name for name, _ in self.failing_tests):
            return check.name in self.may_fail
        # A failure that names no test, such as a crash or a timeout, is not the one that was waived.
        return check.status == "failed" and bool(_all_failures(check)) and not self.new_failures(check)


def waivers_of(workspace: Workspace, changeset: Changeset, protected_because: str | None) -> Waivers:
    flags = changeset.override["flags"] if changeset.override else []
    overridden = changeset.id if flags or protected_because else None
    waivers = Waivers(overridden, own_registry="allow_protected" in flags or protected_because is not None)
    if changeset.verification_id is None:
        return waivers
    accepted_on = get_verification(workspace.ledger, changeset.verification_id)
    approved = find_approved(workspace, accepted_on)
    changed = keys_of(blocking_tests(accepted_on)) | approved.landing_tests
    if changed:
        waivers = waivers._replace(changed_tests=changed)
    if changed & approved.tests:
        waivers = waivers._replace(overridden=changeset.id, approved=approved)
    if accepted_on.verdict == "VERIFIED":
        return waivers
    # A deferred check had no chance to run, so nobody has seen a result of it to waive.
    checks = [check for check in accepted_on.checks if check.name not in accepted_on.deferred]
    failed = [check for check in checks if check.failed]
    return waivers._replace(
        protected_paths=frozenset(each.path or "" for each in accepted_on.findings if each.kind == "protected-path"),
        may_fail=frozenset(check.name for check in failed),
        failing_tests=frozenset((check.name, id) for check in failed for id in _all_failures(check)),
        may_not_run=frozenset(check.name for check in checks if check.status != "passed"),
        may_run_no_tests=_without_tests(accepted_on),
        may_be_unready="not-ready" in accepted_on.reasons,
        may_lack_checks="no-checks" in accepted_on.reasons
        or ("registry-uncommitted" in accepted_on.reasons and "allow_unverified" in flags),
    )


def _all_failures(check: CheckResult) -> list[str]:
    """Return the ids of a check's failing tests. Return none if there are too many for its result to list."""
    if check.tests is None or len(check.tests.failures) < check.tests.failed:
        return []
    return [test.id for test in check.tests.failures]


def _without_tests(verification: Verification) -> frozenset[str | None]:
    """Return the checks that ran no test."""
    return frozenset(each.check for each in verification.findings if each.kind == "no-tests-ran" and each.blocking)
