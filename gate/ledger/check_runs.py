"""The `check_runs` table: one row for each time that a check ran to its end."""

from dataclasses import dataclass, field

from gate.ledger.store import Ledger, timestamp


@dataclass
class CheckRun:
    """One execution of a check, as reuse sees it."""

    verification_id: str
    name: str
    key: str | None
    """The cache key. None if the run proves nothing: files changed during it, or an outside input has changed since."""
    key_parts: dict[str, str]
    passed: bool
    clean: bool
    """Whether it ran in the clean checkout."""
    duration_ms: int
    log: str | None
    worktree: str
    trace_key: str | None = None
    """For a traced pass, the cache key without the project's files."""
    at: str = field(default_factory=timestamp)


def insert(ledger: Ledger, run: CheckRun) -> None:
    ledger.insert("check_runs", undeclared={}, **vars(run))  # only the first release reads `undeclared`


def passes(ledger: Ledger, key: str, trace_key: str, max_age_seconds: float, *, clean_only: bool) -> list[CheckRun]:
    """Return the recent passes since the last failure with `key`: the untraced ones with that key, then the traced."""
    query = "SELECT * FROM check_runs WHERE {} AND seq > ? AND at BETWEEN ? AND ? ORDER BY seq DESC LIMIT 20"
    recent = last_failure(ledger, key), timestamp(-max_age_seconds), timestamp(60)
    untraced = query.format("key = ? AND passed = 1 AND +trace_key IS NULL AND clean >= ?")
    return [
        *ledger.records(CheckRun, untraced, key, clean_only, *recent),
        *ledger.records(CheckRun, query.format("trace_key = ?"), trace_key, *recent),
    ]


def cancel_traced_pass(ledger: Ledger, run: CheckRun) -> None:
    ledger.execute("UPDATE check_runs SET trace_key = '' WHERE trace_key = ? AND log = ?", run.trace_key, run.log)


def last_failure(ledger: Ledger, key: str) -> int:
    """Return the sequence number of the last failure with this key, or 0."""
    return ledger.value("SELECT max(seq) FROM check_runs WHERE key = ? AND passed = 0", key) or 0


def with_outcome(ledger: Ledger, key: str, *, passed: bool) -> list[CheckRun]:
    query = "SELECT * FROM check_runs WHERE key = ? AND passed = ? ORDER BY seq DESC LIMIT 20"
    return ledger.records(CheckRun, query, key, passed)


def forget_key(ledger: Ledger, run: CheckRun) -> None:
    ledger.execute("UPDATE check_runs SET key = NULL WHERE key = ? AND log = ?", run.key, run.log)


def is_flaky(ledger: Ledger, key: str) -> bool:
    query = "SELECT 1 FROM check_runs WHERE key = ? AND passed = ? LIMIT 1"
    return all(ledger.row(query, key, passed) for passed in (False, True))


def latest(ledger: Ledger, name: str, worktree: str) -> CheckRun | None:
    """Return the check's last run in this worktree, or else in any worktree."""
    query = "SELECT * FROM check_runs WHERE name = ? {} ORDER BY seq DESC LIMIT 1"
    here = ledger.first(CheckRun, query.format("AND worktree = ?"), name, worktree)
    return here or ledger.first(CheckRun, query.format(""), name)
