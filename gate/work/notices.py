"""The notices in every reply: the caller's open conflicts and unread messages.

A fully reused `verify` runs this too, so it is one indexed query with no heavy imports.
"""

from typing import Any

from checks.errors import GateError
from gate.ledger.notices import read_notices
from gate.workspace import Workspace


def notices_for(workspace: Workspace, agent_id: str | None = None) -> dict[str, Any] | None:
    """Return the notices for the agent with this full id, or else for this worktree. None if there are none.

    Interfaces put them beside `data` or `error`, as `notices`. This never raises, and never creates a ledger.
    """
    try:
        if not workspace.database.exists():
            return None
        return read_notices(workspace.ledger, agent_id, workspace.repo.root)
    except (GateError, OSError):
        return None
