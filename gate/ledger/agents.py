"""The `agents` table."""

from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from gate.ledger.store import Ledger, from_row, new_id, page_size, timestamp


@dataclass
class Agent:
    id: str
    name: str
    model: str | None
    capabilities: list[str]
    worktree: str | None
    inferred: bool
    """Whether it is a placeholder for whoever works in its worktree, until an agent registers there."""
    created_at: str


def save_agent(ledger: Ledger, worktree: Path | None, **columns: object) -> str:
    """Update the worktree's agent that has this name or was inferred, or else add one. Return its id."""
    query = "SELECT id FROM agents WHERE worktree = ? AND (name = ? OR inferred)"
    if id := ledger.value(query, worktree, columns["name"]):
        ledger.update("agents", id, **columns)
        return str(id)
    id = new_id("agt")
    ledger.insert("agents", id=id, created_at=timestamp(), worktree=worktree, **columns)
    return id


def get_agent(ledger: Ledger, id_or_name: str) -> Agent:
    """Find an agent by a unique name, or by its id, which may be abbreviated."""
    query = "SELECT * FROM agents WHERE name = ? ORDER BY seq DESC LIMIT 6"
    named = [] if id_or_name.startswith("agt_") else ledger.rows(query, id_or_name)
    if len(named) > 1:
        ids = ", ".join(row["id"] for row in named)
        raise GateError("INVALID_INPUT", f"More than one agent is named {id_or_name!r}: {ids}", "Use its id.")
    return from_row(Agent, named[0] if named else ledger.find("agents", "agt", id_or_name))


def newest_agents(ledger: Ledger, limit: int) -> list[Agent]:
    return ledger.records(Agent, "SELECT * FROM agents ORDER BY seq DESC LIMIT ?", page_size(limit))


def agent_of_worktree(ledger: Ledger, worktree: Path, since: str = "") -> str | None:
    """Return the id of the worktree's newest agent, if it was created after the time `since`."""
    query = "SELECT id FROM agents WHERE worktree = ? AND created_at > ? ORDER BY seq DESC LIMIT 1"
    return ledger.value(query, worktree, since)
