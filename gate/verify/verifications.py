"""Stores verifications and reads them back."""

from collections.abc import Iterator
from contextlib import contextmanager

from checks.locks import is_held, locked
from gate.ledger import check_runs, verifications
from gate.ledger.changesets import get_changeset
from gate.ledger.intents import full_intent_id
from gate.ledger.store import Ledger
from gate.verify.verdicts import Verdict, Verification
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace


@contextmanager
def running(workspace: Workspace, interrupted: Verification) -> Iterator[None]:
    """Mark a verification as running. It is stored as interrupted, which stays true if this process is killed."""
    lock = workspace.locks / "running" / interrupted.id
    with locked(lock):
        try:
            verifications.save(workspace.ledger, vars(interrupted), finished=False)
            yield
        finally:
            lock.unlink()  # safe for this lock, since no other process ever takes it


def running_ids(workspace: Workspace) -> list[str]:
    return [lock.name for lock in workspace.locks.glob("running/*") if is_held(lock)]


def store(ledger: Ledger, verification: Verification) -> Verification:
    """Store a finished verification, and update its changeset's status."""
    with ledger.transaction():
        verifications.save(ledger, vars(verification), finished=True)
        if verification.changeset_id:
            status = get_changeset(ledger, verification.changeset_id).status
            if (status, verification.verdict) == ("PROVISIONAL", "VERIFIED"):
                move_changeset(ledger, verification.changeset_id, "VALIDATED")
            elif (status, verification.verdict) == ("VALIDATED", "FAILED"):
                move_changeset(ledger, verification.changeset_id, "PROVISIONAL")
    return verification


def get_verification(ledger: Ledger, id: str) -> Verification:
    return _load(ledger, verifications.get(ledger, id))


def list_verifications(
    workspace: Workspace,
    *,
    intent: str | None = None,
    changeset: str | None = None,
    verdict: Verdict | None = None,
    worktree: str | None = None,
    before: str | None = None,
    limit: int = 20,
) -> list[Verification]:
    """Return verifications, newest first, without those still running. `before` is the previous page's last id."""
    ledger = workspace.ledger
    records = verifications.newest(
        ledger,
        limit,
        before=before,
        without=running_ids(workspace),
        intent_id=full_intent_id(ledger, intent) if intent else None,
        changeset_id=get_changeset(ledger, changeset).id if changeset else None,
        verdict=verdict,
        worktree=worktree,
    )
    return [_load(ledger, record) for record in records]


def last_result_failed(ledger: Ledger, intent_ids: list[str], names: list[str] | None) -> bool:
    """Whether one of the named checks (None: any check) failed the last time that it ran for these intents."""
    passed_since: set[str] = set()
    for verification in map(Verification.from_record, verifications.of_intents(ledger, intent_ids)):
        for check in verification.checks:
            if check.name in passed_since or (names is not None and check.name not in names):
                continue
            if check.failed:
                return True
            if check.status == "passed" and "uncommitted-changes" not in verification.reasons:
                passed_since.add(check.name)
        if verification.verdict == "VERIFIED":
            break
    return False


def _load(ledger: Ledger, record: verifications.Record) -> Verification:
    verification = Verification.from_record(record)
    for check in verification.checks:
        check.flaky = check.key is not None and check_runs.is_flaky(ledger, check.key)
    return verification
