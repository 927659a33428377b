"""Stores a person's approval of changed tests, and finds which tests still need one.

An approval names tests and belongs to an intent, not to a commit. So it survives a rebase and later commits, covers no
test that changes afterwards, and ends when the intent lands.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from checks.text import bounded
from gate.accept.caller import require_person
from gate.ledger import intents
from gate.ledger.approvals import Approval, approvals_of, insert_approval
from gate.ledger.changesets import changesets_of_commits, get_changeset
from gate.ledger.landings import last_landing
from gate.ledger.statuses import LANDED
from gate.ledger.store import Ledger
from gate.ledger.tasks import task_at
from gate.verify.verdicts import ChangedTest, Verification
from gate.verify.verifications import get_verification
from gate.work.base import commits_of
from gate.workspace import Workspace

TestKey = tuple[str, str]
"""A check's name and a test's id."""


class Approved(NamedTuple):
    tests: frozenset[TestKey] = frozenset()
    landing_tests: frozenset[TestKey] = frozenset()
    """The approved tests that only a landing found."""
    reason: str | None = None

    def missing(self, changed: Iterable[ChangedTest]) -> list[ChangedTest]:
        return [test for test in changed if (test.check, test.id) not in self.tests]


def keys_of(tests: Iterable[ChangedTest]) -> frozenset[TestKey]:
    return frozenset((test.check, test.id) for test in tests)


def blocking_tests(verification: Verification) -> list[ChangedTest]:
    """Return the changed tests, unless the registry allows them."""
    return verification.changed_tests if "tests-changed" in verification.reasons else []


def found_at_landing(ledger: Ledger, verification: Verification) -> list[ChangedTest]:
    """Return the further changed tests that failed this commit's last landing.

    They are tests that the target gained since the base, or tests of a check that runs only at landing.
    """
    landing = last_landing(ledger, verification.changeset_id) if verification.changeset_id else None
    if landing is None or landing.reason != "tests-changed" or landing.verification_id is None:
        return []
    known = keys_of(verification.changed_tests)
    found = blocking_tests(get_verification(ledger, landing.verification_id))
    return [test for test in found if (test.check, test.id) not in known]


def find_approved(workspace: Workspace, verification: Verification) -> Approved:
    """Return what people have approved for the work that `verification` is for."""
    ledger = workspace.ledger
    approvals = approvals_of(ledger, _intents_in(workspace, verification))
    landing_tests = frozenset((check, id) for each in approvals for check, id in each.landing_tests)
    tests = landing_tests | {(check, id) for each in approvals for check, id in each.tests}
    task = task_at(ledger, Path(verification.worktree), verification.branch)
    if task and task.branch == verification.branch and (beforehand := approvals_of(ledger, [task.id])):
        tests |= keys_of(verification.changed_tests)
        approvals = beforehand + approvals
    return Approved(tests, landing_tests, approvals[-1].reason if approvals else None)


def approve(workspace: Workspace, verification: Verification, reason: str) -> None:
    """Approve the changed tests of a verification, and those of its commit's failed landing."""
    require_person("Approving changed tests")
    bounded("The reason", reason, required=True)
    assert verification.intent_id
    tests = [[test.check, test.id] for test in blocking_tests(verification)]
    landing_tests = [[test.check, test.id] for test in found_at_landing(workspace.ledger, verification)]
    if tests or landing_tests:
        insert_approval(workspace.ledger, Approval(verification.intent_id, reason, tests, landing_tests))


def _intents_in(workspace: Workspace, verification: Verification) -> list[str]:
    """Return the commit's intent, the earlier intents of its branch, and those of the work that it is stacked on."""
    if verification.changeset_id is None:
        return []
    ledger = workspace.ledger
    changeset = get_changeset(ledger, verification.changeset_id)
    own = intents.find_intent(ledger, changeset.intent_id)
    commits = commits_of(workspace, changeset)
    below = intents.load_intents(ledger, list({each.intent_id for each in changesets_of_commits(ledger, commits)}))
    others = [*intents.earlier_intents(ledger, own, workspace.trunk.name), *below]
    return [own.id, *(each.id for each in others if each.status not in (*LANDED, "DISCARDED"))]
