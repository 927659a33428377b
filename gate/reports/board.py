"""Builds the board's data: work in columns from planned to delivered, and a check's log."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from checks.run.process import tail
from gate.landing.outcomes import Failure
from gate.ledger.conflicts import Conflict, count_open_conflicts
from gate.ledger.intents import count_intents, recent_intents
from gate.ledger.statuses import LANDED, LIVE, Status
from gate.reports.conditions import Condition
from gate.reports.overview import Item, Overview, by_urgency
from gate.reports.work_state import LastVerdict
from gate.verify.verifications import get_verification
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
    id: str
    """The path of its worktree, or else the id of its intent."""
    intent_id: str | None
    summary: str
    status: Status
    agent: str | None
    branch: str | None
    updated_at: str
    open_conflicts: int
    checking: bool
    condition: Condition
    stale: bool
    """Whether the verdict is for an earlier commit or registry."""
    review: str | None
    """The name to pass to `review`. None if there is nothing to review."""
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
    needs_person: list[Card]
    more_need_person: bool
    uncompared_pairs: int


@dataclass
class CheckLog:
    check: str
    text: str
    complete: bool
    """False if `text` is only the end of a log that is very long or has expired."""


def fleet_board(workspace: Workspace, limit: int, search: str = "") -> Board:
    """Return the board, with at most `limit` items in each list. `search` is text that each card must contain."""
    ledger, common = workspace.ledger, workspace.repo.common_dir
    overview = Overview(workspace)
    totals = Counter(count_intents(ledger, (*LIVE, *LANDED), search))
    urgent = overview.needing_person(limit + 1, search)
    in_worktrees = [item for item in overview.worktrees if item.condition.state != "no work" and item.matches(search)]
    totals.update(_column_status(item) for item in in_worktrees)
    totals.subtract(item.facts.status for item in in_worktrees if item.facts.status)
    columns = []
    for title, statuses in _COLUMNS.items():
        recent = [intent for status in statuses for intent in recent_intents(ledger, status, limit, search)]
        found = {_id(item): item for item in [*urgent, *in_worktrees, *map(overview.of_intent, recent)]}
        items = by_urgency(item for item in found.values() if _column_status(item) in statuses)
        total = sum(totals[status] for status in statuses)
        columns.append(Column(title, max(total, len(items)), [_card(item) for item in items[:limit]]))
    return Board(
        repository=(common.parent if common.name == ".git" else common).name,
        columns=columns,
        conflicts=list_conflicts(workspace, status="OPEN", limit=limit),
        open_conflicts=count_open_conflicts(ledger),
        needs_person=[_card(item) for item in urgent[:limit]],
        more_need_person=len(urgent) > limit,
        uncompared_pairs=overview.uncompared_pairs,
    )


def check_log(workspace: Workspace, verification_id: str, name: str) -> CheckLog:
    verification = get_verification(workspace.ledger, verification_id)
    check = next((each for each in verification.checks if each.name == name), None)
    if check is None:
        raise GateError("NOT_FOUND", f"{verification.id} has no check named {name[:80]!r}")
    if check.log is None or not (log := Path(check.log)).exists():
        return CheckLog(name, check.output_tail, complete=check.log is None)
    return CheckLog(name, tail(log, _MAX_LOG_BYTES), complete=log.stat().st_size <= _MAX_LOG_BYTES)


def _id(item: Item) -> str:
    return str(item.tree.root) if item.tree else str(item.facts.intent and item.facts.intent.id)


def _column_status(item: Item) -> Status:
    """Return the intent's status, unless its worktree is further along or has changed since it passed."""
    facts = item.facts
    if item.condition.state == "delivered":
        return "DELIVERED"
    if facts.status == "VALIDATED" and facts.is_stale and item.tree:
        return "IN_PROGRESS"
    if facts.status not in (None, *_COLUMNS["Planned"]) or item.tree is None:
        return facts.status or "IN_PROGRESS"
    if item.condition.state == "landed":
        return "COMMITTED"
    is_only_planned = all(flag.state in ("planned", "conflicting", "worktree removed") for flag in item.condition.flags)
    return facts.status if facts.status and is_only_planned else "IN_PROGRESS"


def _card(item: Item) -> Card:
    facts = item.facts
    changeset, verification, landing_failure, open_conflicts = facts.recorded
    review = changeset.id if changeset else None
    if item.tree and not facts.is_removed and facts.status not in LANDED:
        review = str(item.tree.root)
    return Card(
        id=_id(item),
        intent_id=facts.intent.id if facts.intent else None,
        summary=item.summary,
        status=facts.status or _column_status(item),
        agent=facts.intent.agent_name if facts.intent else None,
        branch=item.branch,
        updated_at=item.condition.at,
        open_conflicts=open_conflicts,
        checking=facts.is_checking,
        condition=item.condition,
        stale=facts.is_stale,
        review=review,
        commit=facts.commit if changeset or (facts.position and facts.position.has_unlanded_commits) else None,
        verification=LastVerdict.of(verification) if verification else None,
        override_reason=changeset.override["reason"] if changeset and changeset.override else None,
        landing_failure=landing_failure,
    )
