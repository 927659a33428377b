"""What earlier runs of a check tell us: whether to run it, why, and how soon."""

from typing import NamedTuple

from checks.config.registry import Check
from gate.ledger.store import Ledger, Row, timestamp

REUSE_SECONDS = 24 * 3600


class Key(NamedTuple):
    """Everything that a pass depends on."""

    value: str
    parts: dict[str, str]
    """A digest of each ingredient, under the name that people are told when it changes."""


def reusable_passes(ledger: Ledger, key: Key, *, clean: bool) -> list[Row]:
    """The past day's that no failure has followed, newest first. With `clean`, only the gate's own checkout's."""
    return ledger.rows(
        "SELECT verification_id, duration_ms, log, undeclared FROM check_runs"
        " WHERE key = ? AND passed = 1 AND seq > ? AND clean >= ? AND at BETWEEN ? AND ? ORDER BY seq DESC LIMIT 20",
        key.value,
        last_failure(ledger, key),
        clean,
        timestamp(-REUSE_SECONDS),
        timestamp(60),
    )


def last_failure(ledger: Ledger, key: Key) -> int:
    """Its place in the order of runs; 0 where there is none."""
    row = ledger.row("SELECT max(seq) AS seq FROM check_runs WHERE key = ? AND passed = 0", key.value)
    return (row and row["seq"]) or 0


def is_flaky(ledger: Ledger, key: str) -> bool:
    query = "SELECT 1 FROM check_runs WHERE key = ? AND passed = ? LIMIT 1"
    return all(ledger.row(query, key, passed) for passed in (False, True))


def last_run(ledger: Ledger, name: str, worktree: str) -> Row | None:
    """In this worktree, else in any."""
    newest = "SELECT * FROM check_runs WHERE name = ? {} ORDER BY seq DESC LIMIT 1"
    return ledger.row(newest.format("AND worktree = ?"), name, worktree) or ledger.row(newest.format(""), name)


def failed_last(ledger: Ledger, intent_ids: list[str], names: list[str] | None) -> bool:
    """Whether, for these intents, the last real result of one of these checks (None: of any) was a failure."""
    query = (
        "SELECT seq, record FROM verifications WHERE seq = (SELECT max("
        " (SELECT max(seq) FROM verifications WHERE intent_id = value AND seq < ?2)) FROM json_each(?1))"
    )
    decided: set[str] = set()
    before = 1 << 62
    while row := ledger.row(query, intent_ids, before):
        for check in row["record"]["checks"]:
            if check["name"] not in decided and (names is None or check["name"] in names):
                if check["status"] in ("failed", "timeout"):
                    return True
                if check["status"] == "passed" and "uncommitted-changes" not in row["record"]["reasons"]:
                    decided.add(check["name"])
        if row["record"]["verdict"] == "VERIFIED":
            break
        before = row["seq"]
    return False


def why_again(key: Key, last: Row | None) -> str | None:
    if last is None:
        return None
    if changed := [name for name, value in key.parts.items() if last["key_parts"].get(name) != value]:
        return f"{', '.join(changed)} changed"
    if not last["passed"]:
        return "failed last time"
    return "its pass expired" if last["at"] < timestamp(-REUSE_SECONDS) else "no pass to reuse"


def priorities(checks: list[Check], last: dict[str, Row | None], *, fail_fast: bool) -> dict[str, float]:
    """Longest chain first, so that the run ends soonest. `checks` has each behind its predecessors."""
    unknown_ms, failed_ms = 3.6e6, 1e12
    totals: dict[str, float] = {}
    for check in reversed(checks):
        run = last[check.name]
        own = run["duration_ms"] + failed_ms * (fail_fast and not run["passed"]) if run else unknown_ms
        totals[check.name] = own + max((totals[each.name] for each in checks if check.name in each.after), default=0)
    return totals
