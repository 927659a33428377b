"""`status`: summarises the current agents and their work. Its size and cost do not grow with the ledger."""

from dataclasses import dataclass
from itertools import zip_longest

from gate.ledger.agents import Agent, get_agent, newest_agents
from gate.ledger.claims import Claim, count_live_claims, latest_claims
from gate.ledger.conflicts import Conflict, count_open_conflicts
from gate.ledger.events import last_seq
from gate.ledger.intents import Intent, count_intents, newest_intents
from gate.ledger.statuses import LANDED, LIVE, STATUSES, Status
from gate.ledger.store import Ledger, page_size
from gate.reports.work_state import LastVerdict, work_state
from gate.work.resolution import list_conflicts
from gate.workspace import Workspace

_RECENTLY_LANDED = 3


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
    """The agents of the listed work, then the most recently registered."""
    work: list[WorkLine]
    """The newest live intents of each status, in lifecycle order, then the most recently landed."""
    claims: list[Claim]
    conflicts: list[Conflict]
    live_intents: dict[str, int]
    """This and the next two fields are totals, including what is not listed."""
    live_claims: int
    open_conflicts: dict[str, int]
    as_of_event: int


def fleet_status(workspace: Workspace, limit: int = 12) -> FleetStatus:
    """Return the status, with at most `limit` items in each list."""
    ledger, limit = workspace.ledger, page_size(limit)
    counts = count_intents(ledger, LIVE)
    # Take the newest of each status in turn, so that a crowded status hides no other.
    in_turn = zip_longest(*(newest_intents(ledger, status, limit) for status in counts))
    live = [intent for intents in in_turn for intent in intents if intent][:limit]
    live.sort(key=lambda intent: STATUSES.index(intent.status))
    landed = [intent for status in LANDED for intent in newest_intents(ledger, status, _RECENTLY_LANDED)]
    landed.sort(key=lambda intent: intent.updated_at, reverse=True)
    work = [_line(ledger, intent) for intent in live + landed[: min(_RECENTLY_LANDED, limit - len(live))]]
    working = [get_agent(ledger, line.agent_id) for line in work]
    agents = {agent.id: agent for agent in working + newest_agents(ledger, limit)}
    return FleetStatus(
        agents=list(agents.values())[:limit],
        work=work,
        claims=latest_claims(ledger, limit),
        conflicts=list_conflicts(workspace, status="OPEN", limit=limit),
        live_intents=counts,
        live_claims=count_live_claims(ledger),
        open_conflicts=count_open_conflicts(ledger),
        as_of_event=last_seq(ledger),
    )


def _line(ledger: Ledger, intent: Intent) -> WorkLine:
    state = work_state(ledger, intent, intent.worktree)
    return WorkLine(
        intent_id=intent.id,
        agent_id=intent.agent_id,
        agent=intent.agent_name,
        summary=intent.summary[:200],
        status=intent.status,
        branch=intent.branch,
        worktree=intent.worktree,
        updated_at=intent.updated_at,
        changeset_id=state.changeset.id if state.changeset else None,
        last_verification=LastVerdict.of(state.verification) if state.verification else None,
        open_conflicts=state.open_conflicts,
    )
