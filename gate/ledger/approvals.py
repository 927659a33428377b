"""The `approvals` table: one row for each time that a person approved changed tests."""

from dataclasses import dataclass, field

from gate.ledger.events import record
from gate.ledger.store import Ledger, timestamp


@dataclass
class Approval:
    subject: str
    """An intent's id, or the id of a task whose test changes were all approved beforehand."""
    reason: str
    tests: list[list[str]] = field(default_factory=list)
    """Pairs of a check's name and a test's id."""
    landing_tests: list[list[str]] = field(default_factory=list)
    """The same for the tests that only a landing found."""
    created_at: str = field(default_factory=timestamp)


def insert_approval(ledger: Ledger, approval: Approval) -> None:
    with ledger.transaction():
        ledger.insert("approvals", **vars(approval))
        total = len(approval.tests) + len(approval.landing_tests)
        record(ledger, "tests.approved", approval.subject, reason=approval.reason, tests=total)


def approvals_of(ledger: Ledger, subjects: list[str]) -> list[Approval]:
    """Return the approvals of these intents or tasks, oldest first."""
    query = "SELECT * FROM approvals WHERE subject IN (SELECT value FROM json_each(?)) ORDER BY seq"
    return ledger.records(Approval, query, subjects)
