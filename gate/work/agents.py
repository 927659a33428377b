"""Agents: who is working. One that never registers is named after its worktree."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from checks.text import one_line
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, page_size, timestamp
from gate.work.inputs import few, label
from gate.work.records import columns_of
from gate.workspace import Workspace


@dataclass
class Agent:
    id: str
    name: str
    model: str | None
    capabilities: list[str]
    worktree: str | None
    inferred: bool
    """It stands for whoever works in its worktree, until someone registers there."""
    created_at: str


def register_agent(
    workspace: Workspace,
    name: str,
    *,
    model: str | None = None,
    capabilities: Sequence[str] = (),
    worktree: str | Path | None = None,
    no_worktree: bool = False,
) -> Agent:
    """The same name in the same worktree is the same agent, so one that restarts finds its work again."""
    if worktree and no_worktree:
        raise GateError("INVALID_INPUT", "Give a worktree or ask for none, not both")
    name = label("The agent's name", name, 200)
    described = {
        "name": name,
        "model": label("The model", model, 200) if model else None,
        "capabilities": [label("A capability", each, 200) for each in few("capabilities", capabilities)],
        "inferred": False,
    }
    repo = (workspace_at(workspace, worktree) if worktree else workspace).repo
    root = None if no_worktree or repo.bare else repo.root
    ledger = workspace.ledger
    with ledger.transaction():
        known = ledger.row("SELECT id FROM agents WHERE worktree = ? AND (name = ? OR inferred)", root, name)
        id = known["id"] if known else new_id("agt")
        if known:
            ledger.update("agents", id, **described)
        else:
            ledger.insert("agents", id=id, worktree=root, created_at=timestamp(), **described)
        record(ledger, "agent.registered", id, worktree=root, **described)
        return get_agent(ledger, id)


def agent_of_worktree(ledger: Ledger, worktree: Path) -> str | None:
    row = ledger.row("SELECT id FROM agents WHERE worktree = ? ORDER BY seq DESC LIMIT 1", worktree)
    return row["id"] if row else None


def ensure_agent(ledger: Ledger, worktree: Path) -> str:
    """The id of the agent that last registered in this worktree, else of one that is made for it."""
    with ledger.transaction():
        if known := agent_of_worktree(ledger, worktree):
            return known
        id, name = new_id("agt"), one_line(worktree.name)
        ledger.insert("agents", id=id, name=name, worktree=worktree, inferred=True, created_at=timestamp())
        record(ledger, "agent.inferred", id, name=name, worktree=worktree)
        return id


def get_agent(ledger: Ledger, id_or_name: str) -> Agent:
    """By its name, where no other agent has that, or by its id, which may be cut short."""
    query = "SELECT * FROM agents WHERE name = ? ORDER BY seq DESC LIMIT 6"
    named = [] if id_or_name.startswith("agt_") else ledger.rows(query, id_or_name)
    if len(named) > 1:
        ids = ", ".join(row["id"] for row in named)
        raise GateError("INVALID_INPUT", f"More than one agent is named {id_or_name!r}: {ids}", "Use its id.")
    return agent_from(named[0] if named else ledger.find("agents", "agt", id_or_name))


def list_agents(workspace: Workspace, limit: int = 100) -> list[Agent]:
    """The newest first."""
    rows = workspace.ledger.rows("SELECT * FROM agents ORDER BY seq DESC LIMIT ?", page_size(limit))
    return [agent_from(row) for row in rows]


def agent_from(row: Row) -> Agent:
    return Agent(**columns_of(Agent, row | {"inferred": bool(row["inferred"])}))


def workspace_at(workspace: Workspace, worktree: str | Path) -> Workspace:
    """The workspace of a worktree that a caller named, which must be one of this repository's."""
    path = workspace.cwd / worktree
    return workspace if path == workspace.repo.root else workspace.at(path)
