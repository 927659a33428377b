"""Builds the board's data: work in columns from planned to delivered, and a check's log."""

from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from checks.run.process import tail
from gate.landing.outcomes import Failure
from gate.ledger.conflicts import Conflict, count_open_conflicts
from gate.ledger.intents import Intent, count_intents, newest_intents
from gate.ledger.statuses import LANDED, LIVE, Status
from gate.ledger.store import Ledger
from gate.ledger.verifications import intents_of
from gate.reports.work_state import LastVerdict, work_state
from gate.verify.verifications import get_verification, running_ids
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
class Card:
    intent_id: str
    summary: str
    status: Status
    agent: str
    branch: str | None
    updated_at: str
    open_conflicts: int
    checking: bool
    commit: str | None = None
    verification: LastVerdict | None = None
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
    """The total for each severity, including conflicts that are not listed."""


@dataclass
class CheckLog:
    check: str
    text: str
    complete: bool
    """False if `text` is only the end of a log that is very long or has expired."""


def fleet_board(workspace: Workspace, limit: int) -> Board:
    """Return the board, with at most `limit` conflicts and `limit` cards in each column."""
    ledger, common = workspace.ledger, workspace.repo.common_dir
    totals = count_intents(ledger, (*LIVE, *LANDED))
    checking = intents_of(ledger, running_ids(workspace))
    columns = []
    for title, statuses in _COLUMNS.items():
        found = [intent for status in statuses for intent in newest_intents(ledger, status, limit)]
        found.sort(key=lambda intent: intent.updated_at, reverse=True)
        cards = [_card(ledger, intent, checking=intent.id in checking) for intent in found[:limit]]
        columns.append(Column(title, sum(totals.get(status, 0) for status in statuses), cards))
    name = (common.parent if common.name == ".git" else common).name
    return Board(name, columns, list_conflicts(workspace, status="OPEN", limit=limit), count_open_conflicts(ledger))


def check_log(workspace: Workspace, verification_id: str, name: str) -> CheckLog:
    verification = get_verification(workspace.ledger, verification_id)
    check = next((each for each in verification.checks if each.name == name), None)
    if check is None:
        raise GateError("NOT_FOUND", f"{verification.id} has no check named {name[:80]!r}")
    if check.log is None or not (log := Path(check.log)).exists():
        return CheckLog(name, check.output_tail, complete=check.log is None)
    return CheckLog(name, tail(log, _MAX_LOG_BYTES), complete=log.stat().st_size <= _MAX_LOG_BYTES)


def _card(ledger: Ledger, intent: Intent, *, checking: bool) -> Card:
    changeset, verification, landing_failure, open_conflicts = work_state(ledger, intent, intent.worktree)
    return Card(
        intent_id=intent.id,
        summary=intent.summary[:200],
        status=intent.status,
        agent=intent.agent_name,
        branch=intent.branch,
        updated_at=intent.updated_at,
        open_conflicts=open_conflicts,
        checking=checking,
        commit=changeset.git_ref if changeset else None,
        verification=LastVerdict.of(verification) if verification else None,
        override_reason=changeset.override["reason"] if changeset and changeset.override else None,
        landing_failure=landing_failure,
    )
