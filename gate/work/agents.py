"""Register agents. An agent that never registers is inferred, and named after its worktree."""

from collections.abc import Sequence
from pathlib import Path

from checks.errors import GateError
from checks.text import one_line
from gate.inputs import few, label
from gate.ledger import agents, events
from gate.ledger.store import Ledger
from gate.workspace import Workspace


def register_agent(
    workspace: Workspace,
    name: str,
    *,
    model: str | None = None,
    capabilities: Sequence[str] = (),
    worktree: str | Path | None = None,
    no_worktree: bool = False,
) -> agents.Agent:
    """Register an agent. The same name in the same worktree is the same agent, so a restarted one finds its work."""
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
        id = agents.save_agent(ledger, root, **described)
        events.record(ledger, "agent.registered", id, worktree=root, **described)
        return agents.get_agent(ledger, id)


def ensure_agent(ledger: Ledger, worktree: Path) -> str:
    """Return the id of the worktree's newest agent. Create an inferred agent if there is none."""
    with ledger.transaction():
        if known := agents.agent_of_worktree(ledger, worktree):
            return known
        name = one_line(worktree.name)
        id = agents.save_agent(ledger, worktree, name=name, inferred=True)
        events.record(ledger, "agent.inferred", id, name=name, worktree=worktree)
        return id


def list_agents(workspace: Workspace, limit: int = 100) -> list[agents.Agent]:
    return agents.newest_agents(workspace.ledger, limit)


def workspace_at(workspace: Workspace, worktree: str | Path) -> Workspace:
    """Return the workspace of a worktree that a caller named. It must belong to this repository."""
    path = workspace.cwd / worktree
    return workspace if path == workspace.repo.root else workspace.at(path)
