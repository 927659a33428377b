"""`status`: summarises the current agents and their work. Its size does not grow with the ledger."""

from dataclasses import dataclass
from itertools import zip_longest

from gate.ledger.agents import Agent, get_agent, newest_agents
from gate.ledger.claims import Claim, count_live_claims, latest_claims
from gate.ledger.conflicts import Conflict, count_open_conflicts
from gate.ledger.events import last_seq
from gate.ledger.intents import Intent, count_intents, recent_intents
from gate.ledger.statuses import LANDED, LIVE, STATUSES, Status
from gate.ledger.store import page_size
from gate.reports.conditions import Condition
from gate.reports.overview import Item, Overview, by_urgency
from gate.reports.work_state import LastVerdict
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
    condition: Condition


@dataclass
class WorktreeLine:
    worktree: str
    last_verification: LastVerdict | None
    condition: Condition


@dataclass
class FleetStatus:
    agents: list[Agent]
    """The agents of the listed work, then the most recently registered."""
    work: list[WorkLine]
    """What needs a person, then the latest live intents of each status, then the most recently landed."""
    worktrees_without_intent: list[WorktreeLine]
    claims: list[Claim]
    conflicts: list[Conflict]
    live_intents: dict[str, int]
    """This and the next two fields are totals, including what is not listed."""
    live_claims: int
    open_conflicts: dict[str, int]
    as_of_event: int
    more_need_person: bool
    """Whether work that needs a person was left out."""
    uncompared_pairs: int


def fleet_status(workspace: Workspace, limit: int = 12) -> FleetStatus:
    """Return the status, with at most `limit` items in each list."""
    ledger, limit = workspace.ledger, page_size(limit)
    counts = count_intents(ledger, LIVE)
    overview = Overview(workspace)
    urgent = overview.needing_person(limit + 1)
    chosen = {item.facts.intent.id: item.facts.intent for item in urgent if item.facts.intent}
    # Take the latest of each status in turn, so that a crowded status hides no other.
    in_turn = zip_longest(*(recent_intents(ledger, status, limit) for status in counts))
    chosen |= {intent.id: intent for intents in in_turn for intent in intents if intent}
    live = sorted(list(chosen.values())[:limit], key=lambda intent: STATUSES.index(intent.status))
    landed = [intent for status in LANDED for intent in recent_intents(ledger, status, _RECENTLY_LANDED)]
    landed = sorted((each for each in landed if each.id not in chosen), key=lambda each: each.updated_at, reverse=True)
    shown = live + landed[: min(_RECENTLY_LANDED, limit - len(live))]
    work = [_line(intent, overview.of_intent(intent)) for intent in shown]
    work.sort(key=lambda line: line.condition.urgency)
    others = by_urgency(overview.without_intent)[:limit]
    working = [get_agent(ledger, line.agent_id) for line in work]
    agents = {agent.id: agent for agent in working + newest_agents(ledger, limit)}
    return FleetStatus(
        agents=list(agents.values())[:limit],
        work=work,
        worktrees_without_intent=[
            WorktreeLine(str(item.tree.root), _last_verdict(item), item.condition) for item in others if item.tree
        ],
        claims=latest_claims(ledger, limit),
        conflicts=list_conflicts(workspace, status="OPEN", limit=limit),
        live_intents=counts,
        live_claims=count_live_claims(ledger),
        open_conflicts=count_open_conflicts(ledger),
        as_of_event=last_seq(ledger),
        more_need_person=len(urgent) > limit,
        uncompared_pairs=overview.uncompared_pairs,
    )


def _last_verdict(item: Item) -> LastVerdict | None:
    last = item.facts.recorded.verification
    return LastVerdict.of(last) if last else None


def _line(intent: Intent, item: Item) -> WorkLine:
    state = item.facts.recorded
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
        last_verification=_last_verdict(item),
        open_conflicts=state.open_conflicts,
        condition=item.condition,
    )
