"""What every reply tells its caller: the open conflicts that it is party to, and its unread messages.

The reused `verify` pays for this module, so it is one indexed query and imports nothing new.
"""

from typing import Any

from checks.errors import GateError
from gate.ledger.notices import read_notices
from gate.workspace import Workspace


def notices_for(workspace: Workspace, agent_id: str | None = None) -> dict[str, Any] | None:
    """For the agent with this full id, else for whoever works in this worktree. None where there is nothing to tell.

    An interface puts it beside `data` or `error`, as `notices`. It never fails a reply, and never creates a ledger.
    """
    try:
        if not workspace.database.exists():
            return None
        return read_notices(workspace.ledger, agent_id, workspace.repo.root)
    except (GateError, OSError):
        return None
