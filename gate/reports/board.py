"""What the board shows: work in columns from planned to delivered, and a check's log."""

from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from checks.run.process import tail
from gate.landing.landings import Failure, last_failure
from gate.ledger.changesets import get_changeset
from gate.ledger.conflicts import Conflict
from gate.ledger.statuses import LANDED, Status
from gate.conflicts.resolution import list_conflicts
from gate.landing.outcomes import Failure, last_failure
from gate.reports.status import fleet_status
from gate.verify.verdicts import CheckStatus, Reason, Verdict, Verification
from gate.verify.verifications import get_verification, list_verifications, running_ids
from gate.work.queries import Work, query_work
from gate.work.resolution import list_conflicts
from gate.workspace import Workspace

_COLUMNS: dict[str, tuple[Status, ...]] = {
    "Planned": ("INTENT", "CLAIMED"),
    "In progress": ("IN_PROGRESS", "PROVISIONAL"),
    "Verified": ("VALIDATED",),
    "Accepted": ("ACCEPTED", "INTEGRATING"),
    "Landed": ("COMMITTED",),
    "Delivered": ("DELIVERED",),
}
_MAX_LOG_BYTES = 1 << 20


@dataclass
class Outcome:
    """A verification, less its output."""

    id: str
    verdict: Verdict
    reason: Reason | None
    checks: dict[str, CheckStatus]


@dataclass
class Card:
    intent_id: str
    summary: str
    status: Status
    agent: str
    branch: str | None
    updated_at: str
    open_conflicts: int
    checking: bool
    """Its checks are running now."""
    commit: str | None = None
    verification: Outcome | None = None
    """The commit's latest or, once it has gone on to land, the one that it was accepted on."""
    override_reason: str | None = None
    landing_failure: Failure | None = None


@dataclass
class Column:
    title: str
    total: int
    cards: list[Card]


@dataclass
class Board:
    repository: str
    columns: list[Column]
    conflicts: list[Conflict]
    open_conflicts: dict[str, int]
    """How many there are of each severity, listed or not."""


@dataclass
class CheckLog:
    check: str
    text: str
    complete: bool
    """False where the log is very long or has expired, and this is its end."""


def fleet_board(workspace: Workspace, limit: int) -> Board:
    """`limit` bounds each column, and the conflicts."""
    ledger, fleet, common = workspace.ledger, fleet_status(workspace, 1), workspace.repo.common_dir
    landed = ledger.rows(f"SELECT status, count(*) AS n FROM intents WHERE status IN {LANDED} GROUP BY status")
    totals = fleet.live_intents | {row["status"]: row["n"] for row in landed}
    running = "SELECT intent_id FROM verifications WHERE id IN (SELECT value FROM json_each(?))"
    checking = {row["intent_id"] for row in ledger.rows(running, running_ids(workspace))}
    columns = []
    for title, statuses in _COLUMNS.items():
        found = [each for status in statuses for each in query_work(workspace, status=status, limit=limit)]
        found.sort(key=lambda each: each.intent.updated_at, reverse=True)
        cards = [_card(workspace, each, checking=each.intent.id in checking) for each in found[:limit]]
        columns.append(Column(title, sum(totals.get(status, 0) for status in statuses), cards))
    name = (common.parent if common.name == ".git" else common).name
    return Board(name, columns, list_conflicts(workspace, status="OPEN", limit=limit), fleet.open_conflicts)


def check_log(workspace: Workspace, verification_id: str, name: str) -> CheckLog:
    verification = get_verification(workspace.ledger, verification_id)
    check = next((each for each in verification.checks if each.name == name), None)
    if check is None:
        raise GateError("NOT_FOUND", f"{verification.id} has no check named {name[:80]!r}")
    if check.log is None or not (log := Path(check.log)).exists():
        return CheckLog(name, check.output_tail, complete=check.log is None)
    return CheckLog(name, tail(log, _MAX_LOG_BYTES), complete=log.stat().st_size <= _MAX_LOG_BYTES)


def _card(workspace: Workspace, work: Work, *, checking: bool) -> Card:
    ledger, intent = workspace.ledger, work.intent
    card = Card(
        intent_id=intent.id,
        summary=intent.summary[:200],
        status=intent.status,
        agent=work.agent.name,
        branch=intent.branch,
        updated_at=intent.updated_at,
        open_conflicts=work.open_conflicts,
        checking=checking,
    )
    if work.latest_changeset_id:
        changeset = get_changeset(ledger, work.latest_changeset_id)
        card.commit, card.override_reason = changeset.git_ref, (changeset.override or {}).get("reason")
        card.landing_failure = last_failure(ledger, changeset.id)
        if changeset.verification_id and changeset.status != "ACCEPTED":
            card.verification = _outcome(get_verification(ledger, changeset.verification_id))
        elif latest := list_verifications(workspace, changeset=changeset.id, limit=1):
            card.verification = _outcome(latest[0])
    return card


def _outcome(verification: Verification) -> Outcome:
    checks = {check.name: check.status for check in verification.checks}
    return Outcome(verification.id, verification.verdict, verification.reason, checks)
