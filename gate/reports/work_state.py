"""Reads the state of one piece of work from the ledger, for `list`, `status` and the board."""

from dataclasses import dataclass
from typing import NamedTuple

from gate.landing.outcomes import Failure, last_failure
from gate.ledger import verifications
from gate.ledger.changesets import Changeset, get_changeset, newest_changeset_id
from gate.ledger.conflicts import open_conflicts
from gate.ledger.intents import Intent
from gate.ledger.statuses import LIVE
from gate.ledger.store import Ledger
from gate.verify.verdicts import CheckStatus, Reason, Verdict, Verification


@dataclass
class LastVerdict:
    """A verification without its output."""

    id: str
    verdict: Verdict
    reason: Reason | None
    commit: str
    at: str
    checks: dict[str, CheckStatus]

    @classmethod
    def of(cls, each: Verification) -> "LastVerdict":
        checks = {check.name: check.status for check in each.checks}
        return cls(each.id, each.verdict, each.reason, each.commit, each.started_at, checks)


class WorkState(NamedTuple):
    changeset: Changeset | None
    verification: Verification | None
    landing_failure: Failure | None
    open_conflicts: int


def work_state(ledger: Ledger, intent: Intent | None, worktree: str | None, since: str = "") -> WorkState:
    """Return the state of an intent, or of a worktree that has none.

    Verifications from before `since` belong to earlier work in the same folder.
    """
    records = verifications.newest(ledger, 1, finished=True, worktree=worktree) if worktree else []
    changeset = None
    if intent:
        # Uncommitted work on a branch with no commits is verified without an intent.
        records = [each for each in records if intent.status in LIVE and each["branch"] == intent.branch]
        records = [each for each in records if each["intent_id"] is None and each["started_at"] >= intent.created_at]
        records += verifications.newest(ledger, 1, finished=True, intent_id=intent.id)
        if changeset_id := newest_changeset_id(ledger, intent.id):
            changeset = get_changeset(ledger, changeset_id)
    records = [each for each in records if each["started_at"] >= since]
    last = max(records, key=lambda each: each["started_at"], default=None)
    return WorkState(
        changeset=changeset,
        verification=Verification.from_record(last) if last else None,
        landing_failure=last_failure(ledger, changeset.id) if changeset else None,
        open_conflicts=open_conflicts(ledger, intent.id)["count"] if intent else 0,
    )
