"""The `check_runs` table: one row for each time that a check ran to its end."""

from dataclasses import dataclass, field

from gate.ledger.store import Ledger, timestamp


@dataclass
class CheckRun:
    verification_id: str
    name: str
    key: str | None
    """The cache key. None if the files changed during the run, so that it proves nothing."""
    key_parts: dict[str, str]
    undeclared: dict[str, str]
    """The undeclared ignored paths that were present, each with a description of its content."""
    passed: bool
    clean: bool
    """Whether it ran in the clean checkout."""
    duration_ms: int
    log: str | None
    worktree: str
    at: str = field(default_factory=timestamp)


def insert(ledger: Ledger, run: CheckRun) -> None:
    ledger.insert("check_runs", **vars(run))


def passes(ledger: Ledger, key: str, max_age_seconds: float, *, clean_only: bool) -> list[CheckRun]:
    """Return the recent passes with this key that no failure has followed, newest first."""
    query = (
        "SELECT * FROM check_runs WHERE key = ? AND passed = 1 AND seq > ? AND clean >= ? AND at BETWEEN ? AND ?"
        " ORDER BY seq DESC LIMIT 20"
    )
    period = timestamp(-max_age_seconds), timestamp(60)
    return ledger.records(CheckRun, query, key, last_failure(ledger, key), clean_only, *period)


def last_failure(ledger: Ledger, key: str) -> int:
    """Return the sequence number of the last failure with this key, or 0."""
    return ledger.value("SELECT max(seq) FROM check_runs WHERE key = ? AND passed = 0", key) or 0


def is_flaky(ledger: Ledger, key: str) -> bool:
    query = "SELECT 1 FROM check_runs WHERE key = ? AND passed = ? LIMIT 1"
    return all(ledger.row(query, key, passed) for passed in (False, True))


def latest(ledger: Ledger, name: str, worktree: str) -> CheckRun | None:
    """Return the check's last run in this worktree, or else in any worktree."""
    query = "SELECT * FROM check_runs WHERE name = ? {} ORDER BY seq DESC LIMIT 1"
    here = ledger.first(CheckRun, query.format("AND worktree = ?"), name, worktree)
    return here or ledger.first(CheckRun, query.format(""), name)


def periods(ledger: Ledger, worktree: str) -> list[tuple[str, str]]:
    """Return the start and end time of each verification that ran a check in this worktree."""
    query = (
        "SELECT json_extract(record, '$.started_at') AS began, max(at) AS ended"
        " FROM check_runs JOIN verifications ON verifications.id = verification_id"
        " WHERE check_runs.worktree = ? GROUP BY verification_id"
    )
    return [(row["began"], row["ended"]) for row in ledger.rows(query, worktree)]
