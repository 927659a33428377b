"""The `intents` table. A `+column` in a query keeps SQLite from using that column's index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.ledger.scope import Scope
from gate.ledger.statuses import IS_OPEN, LANDED, LIVE, STATUSES, UNACCEPTED, Status
from gate.ledger.store import Ledger, from_row, new_id, page_size, timestamp

INTENTS = "SELECT intents.*, agents.name AS agent_name FROM intents LEFT JOIN agents ON agents.id = agent_id"
_ACTIVITY = "max(updated_at, verified_at)"
_MATCHES = (
    "(?1 = '' OR instr(lower(printf('%s %s %s %s', summary, branch, intents.id,"
    " (SELECT name FROM agents WHERE agents.id = agent_id))), lower(?1)))"
)


@dataclass
class Intent:
    """A piece of planned work, declared or inferred."""

    id: str
    agent_id: str
    agent_name: str
    task_id: str
    task: str
    summary: str
    status: Status
    created_at: str
    updated_at: str
    rationale: str | None = None
    scopes: list[Scope] = field(default_factory=list)
    depends_on: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    inferred: bool = False
    """Whether it is undeclared. The first intent that is published in its worktree fills it in."""
    worktree: str | None = None
    branch: str | None = None
    target: str | None = None
    open_conflicts: dict[str, Any] | None = None
    """The `count` of its open conflicts, and the `ids` of the most severe."""


def insert_intent(ledger: Ledger, **columns: object) -> str:
    id = new_id("int")
    now = timestamp()
    ledger.insert("intents", id=id, created_at=now, updated_at=now, **columns)
    return id


def update_intent(ledger: Ledger, id: str, /, **columns: object) -> None:
    ledger.update("intents", id, **columns)


def full_intent_id(ledger: Ledger, id: str) -> str:
    """Expand an abbreviated id. Raise if it matches no intent, or several."""
    return str(ledger.find("intents", "int", id)["id"])


def find_intent(ledger: Ledger, id: str) -> Intent:
    """Return an intent without its `open_conflicts`. The id may be abbreviated."""
    return (_select(ledger, "intents.id = ?", id) or _select(ledger, "intents.id = ?", full_intent_id(ledger, id)))[0]


def get_intent(ledger: Ledger, id: str) -> Intent:
    """Return an intent with its `open_conflicts`. The id may be abbreviated."""
    from gate.ledger.conflicts import open_conflicts  # a reused `verify` does not need it

    intent = find_intent(ledger, id)
    intent.open_conflicts = open_conflicts(ledger, intent.id)
    return intent


def load_intents(ledger: Ledger, ids: list[str]) -> list[Intent]:
    """Return the intents with these full ids, oldest first."""
    return _select(ledger, "intents.id IN (SELECT value FROM json_each(?)) ORDER BY intents.seq", ids) if ids else []


def parent_of(ledger: Ledger, intent_id: str | None) -> str | None:
    """Return the intent's target branch, if a task has set one."""
    return ledger.value("SELECT target FROM intents WHERE id = ?", intent_id)


def landed_commit_of(ledger: Ledger, intent_id: str) -> str | None:
    """Return the commit that has the intent's content, if it was discarded because it landed outside the gate."""
    return ledger.value("SELECT landed_commit FROM intents WHERE id = ?", intent_id)


def current_intent_id(ledger: Ledger, worktree: Path, branch: str | None) -> str | None:
    """Return the newest live intent of the branch or, if HEAD is detached, of the worktree."""
    condition = "branch = ? AND +status" if branch else "worktree = ? AND status"
    query = f"SELECT id FROM intents WHERE {condition} IN {LIVE} ORDER BY seq DESC LIMIT 1"
    return ledger.value(query, branch or worktree)


def live_intent_of_agent(ledger: Ledger, agent_id: str, preferred_id: str | None) -> str | None:
    """Return `preferred_id` if it is one of the agent's live intents, or else the newest of them."""
    query = f"SELECT id FROM intents WHERE agent_id = ? AND status IN {LIVE} ORDER BY id IS ? DESC, seq DESC LIMIT 1"
    return ledger.value(query, agent_id, preferred_id)


def live_intents_in(ledger: Ledger, worktree: Path | str | None, limit: int) -> list[Intent]:
    """Return a worktree's live intents: the unaccepted ones first, and then by age, newest first."""
    order = f"status IN {UNACCEPTED} DESC, intents.seq DESC"
    return _select(ledger, f"intents.worktree = ? AND status IN {LIVE} ORDER BY {order} LIMIT ?", worktree, limit)


def intents_on_branches(ledger: Ledger, branches: list[str], statuses: Sequence[Status] = STATUSES) -> list[Intent]:
    """Return the intents of these branches, oldest first."""
    condition = "branch IN (SELECT value FROM json_each(?)) AND +status IN (SELECT value FROM json_each(?))"
    return _select(ledger, f"{condition} ORDER BY +intents.seq", branches, statuses)


def earlier_intents(ledger: Ledger, intent: Intent, trunk: str) -> list[Intent]:
    """Return the older intents on the same branch that have not landed, whoever declared them.

    Many agents declare on the trunk before they create a branch, so on the trunk only the same agent's intents count.
    """
    location = "branch = ?1" if intent.branch else "intents.worktree = ?2 AND +branch IS NULL"
    condition = (
        f"{location} AND intents.seq < (SELECT seq FROM intents WHERE id = ?3) AND +status NOT IN {LANDED}"
        f" AND (?4 OR +agent_id = ?5) ORDER BY status IN {LIVE} DESC, intents.seq DESC LIMIT 200"
    )
    any_agent = intent.branch != trunk
    return _select(ledger, condition, intent.branch, intent.worktree, intent.id, any_agent, intent.agent_id)


def adopted_elsewhere(ledger: Ledger, intent: Intent) -> list[str]:
    """Return the ids of the unaccepted intents in other worktrees that this intent's agent has adopted."""
    query = f"SELECT id FROM intents WHERE agent_id = ? AND status IN {UNACCEPTED} AND adopted AND worktree IS NOT ?"
    return ledger.column(query, intent.agent_id, intent.worktree)


def search_intents(
    ledger: Ledger, agent_id: str | None, status: Status | None, ids: list[str] | None, limit: int
) -> list[str]:
    """Return the ids of the newest intents that match each filter that is not None."""
    filters = {"agent_id = ?": agent_id, "status = ?": status, "id IN (SELECT value FROM json_each(?))": ids}
    used = {condition: value for condition, value in filters.items() if value is not None}
    query = f"SELECT id FROM intents WHERE {' AND '.join(used) or 'TRUE'} ORDER BY seq DESC LIMIT ?"
    return ledger.column(query, *used.values(), page_size(limit))


def newest_intent_ids(ledger: Ledger, limit: int) -> list[str]:
    """Return the newest live intents, and then the newest finished ones up to `limit`."""
    query = f"SELECT id FROM intents WHERE {{}} IN {LIVE} ORDER BY seq DESC LIMIT ?"
    live = ledger.column(query.format("status"), limit)
    return live + ledger.column(query.format("+status NOT"), limit - len(live))


def count_intents(ledger: Ledger, statuses: Sequence[Status], search: str = "") -> dict[str, int]:
    """Return the number of intents in each of these statuses that has any."""
    condition, values = (_MATCHES, [search]) if search else ("TRUE", [])  # without a search, the index is enough
    query = f"SELECT status, count(*) AS n FROM intents WHERE status IN {tuple(statuses)} AND {condition}"
    rows = ledger.rows(f"{query} GROUP BY status", *values)
    return {row["status"]: row["n"] for row in sorted(rows, key=lambda row: STATUSES.index(row["status"]))}


def recent_intents(ledger: Ledger, status: str, limit: int, search: str = "") -> list[Intent]:
    """Return the intents in this status that were changed or verified last."""
    condition = f"{_MATCHES} AND status = ?2 ORDER BY {_ACTIVITY} DESC, intents.seq DESC LIMIT ?3"
    return _select(ledger, condition, search, status, page_size(limit))


def troubled_intent_ids(ledger: Ledger, search: str = "", *, with_accepted: bool) -> list[str]:
    """Return the intents that may need a person: failed, then awaiting review, not landed, and in a HIGH conflict.

    `with_accepted` adds all accepted work after those.
    """
    has_conflict = " OR ".join(
        f"EXISTS (SELECT 1 FROM conflicts WHERE {side}_intent_id = intents.id AND +severity = 'HIGH' AND {IS_OPEN})"
        for side in ("source", "target")
    )
    rank = (
        "CASE WHEN last_reason IN ('check-failed', 'timeout') THEN 1"
        " WHEN last_reason IN ('tests-changed', 'protected-path') THEN 2"
        " WHEN status IN ('ACCEPTED', 'INTEGRATING') AND EXISTS (SELECT 1 FROM changesets JOIN landings"
        "  ON changeset_id = changesets.id WHERE intent_id = intents.id AND +state != 'landed') THEN 3"
        f" WHEN {has_conflict} THEN 4"
        f" WHEN status = 'ACCEPTED' THEN {5 if with_accepted else 'NULL'} END"
    )
    query = f"SELECT id, {rank} AS rank FROM intents WHERE status IN {LIVE} AND {_MATCHES} AND rank"
    return ledger.column(f"{query} ORDER BY rank, {_ACTIVITY} DESC", search)


def _select(ledger: Ledger, condition: str, *values: object) -> list[Intent]:
    rows = ledger.rows(f"{INTENTS} WHERE {condition}", *values)
    return [from_row(Intent, row | {"scopes": [Scope(**scope) for scope in row["scopes"]]}) for row in rows]
