"""`status`: the fleet now. Its size and its cost do not grow with the ledger's age."""

from dataclasses import dataclass

from gate.ledger.agents import Agent
from gate.ledger.changesets import newest_changeset_id
from gate.ledger.claims import Claim, latest_claims
from gate.ledger.conflicts import Conflict, open_conflicts
from gate.ledger.events import last_seq
from gate.ledger.intents import INTENTS
from gate.ledger.statuses import LANDED, LIVE, OPEN, STATUSES, UNEXPIRED, Status
from gate.ledger.store import Ledger, Row, from_row, page_size, timestamp
from gate.work.resolution import list_conflicts
from gate.workspace import Workspace

_RECENTLY_LANDED = 3


@dataclass
class LastVerdict:
    id: str
    verdict: str
    reason: str | None
    commit: str
    at: str


@dataclass
class WorkLine:
    intent_id: str
    agent_id: str
    agent: str
    summary: str
    status: Status
    branch: str | None
    worktree: str | None
    updated_at: str
    changeset_id: str | None
    last_verification: LastVerdict | None
    open_conflicts: int


@dataclass
class FleetStatus:
    agents: list[Agent]
    """Those of the work that is listed, and then the latest to register."""
    work: list[WorkLine]
    """The newest live intents of every state, in the lifecycle's order, and then the latest to land."""
    claims: list[Claim]
    conflicts: list[Conflict]
    live_intents: dict[str, int]
    """How many there are in each state, listed or not."""
    live_claims: int
    open_conflicts: dict[str, int]
    """How many there are of each severity."""
    as_of_event: int


def fleet_status(workspace: Workspace, limit: int = 12) -> FleetStatus:
    """`limit` bounds each list."""
    ledger, limit = workspace.ledger, page_size(limit)
    states = ledger.rows(f"SELECT status, count(*) AS n FROM intents WHERE status IN {LIVE} GROUP BY status")
    counts = {row["status"]: row["n"] for row in sorted(states, key=lambda row: STATUSES.index(row["status"]))}
    in_turn = sorted(
        ((rank, row) for status in counts for rank, row in enumerate(_newest(ledger, status, limit))),
        key=lambda ranked: ranked[0],
    )
    live = sorted((row for _, row in in_turn[:limit]), key=lambda row: STATUSES.index(row["status"]))
    landed = [row for status in LANDED for row in _newest(ledger, status, _RECENTLY_LANDED)]
    landed.sort(key=lambda row: row["updated_at"], reverse=True)
    work = [_line(ledger, row) for row in live + landed[: min(_RECENTLY_LANDED, limit - len(live))]]
    working = ledger.rows(
        "SELECT * FROM agents WHERE id IN (SELECT value FROM json_each(?))", [line.agent_id for line in work]
    )
    agents = {row["id"]: row for row in working + ledger.rows("SELECT * FROM agents ORDER BY seq DESC LIMIT ?", limit)}
    severities = (
        f"SELECT severity, count(*) AS n FROM conflicts WHERE status IN {OPEN} AND {UNEXPIRED} GROUP BY severity"
    )
    return FleetStatus(
        agents=[from_row(Agent, row) for row in list(agents.values())[:limit]],
        work=work,
        claims=latest_claims(ledger, limit),
        conflicts=list_conflicts(workspace, status="OPEN", limit=limit),
        live_intents=counts,
        live_claims=ledger.rows("SELECT count(*) AS n FROM claims WHERE expires_at > ?", timestamp())[0]["n"],
        open_conflicts={row["severity"]: row["n"] for row in ledger.rows(severities)},
        as_of_event=last_seq(ledger),
    )


def _newest(ledger: Ledger, status: str, limit: int) -> list[Row]:
    return ledger.rows(f"{INTENTS} WHERE status = ? ORDER BY intents.seq DESC LIMIT ?", status, limit)


def _line(ledger: Ledger, intent: Row) -> WorkLine:
    query = "SELECT record FROM verifications WHERE intent_id = ? AND finished ORDER BY seq DESC LIMIT 1"
    last = ledger.row(query, intent["id"])
    facts = ("id", "verdict", "reason", "commit", "started_at")
    return WorkLine(
        intent_id=intent["id"],
        agent_id=intent["agent_id"],
        agent=intent["agent_name"],
        summary=intent["summary"][:200],
        status=intent["status"],
        branch=intent["branch"],
        worktree=intent["worktree"],
        updated_at=intent["updated_at"],
        changeset_id=newest_changeset_id(ledger, intent["id"]),
        last_verification=LastVerdict(*(last["record"][name] for name in facts)) if last else None,
        open_conflicts=open_conflicts(ledger, intent["id"])["count"],
    )
