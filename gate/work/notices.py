"""What every reply tells its caller: the open conflicts that it is party to, and its unread messages.

The reused `verify` pays for this module, so it is one indexed query and imports nothing new.
"""

from typing import Any

from checks.errors import GateError
from gate.work.lifecycle import LIVE
from gate.workspace import Workspace

UNEXPIRED = "(expires_at IS NULL OR expires_at > strftime('%Y-%m-%dT%H:%M:%fZ'))"
# The plus keeps SQLite from starting at all the open conflicts, when an intent's own are far fewer.
IS_OPEN = f"+conflicts.status IN ('OPEN', 'COORDINATING') AND {UNEXPIRED}"

_QUERY = f"""
WITH me AS (SELECT id FROM agents WHERE {{agent}} = ?1), mine AS (
    SELECT id, agent_id FROM intents WHERE {{intent}} = ?1 AND status IN {LIVE}
    UNION SELECT id, agent_id FROM intents WHERE agent_id IN me AND status IN {LIVE} AND adopted
)
SELECT * FROM (
    SELECT id, severity, kind AS title, explanation AS text, suggestion, count(*) OVER () AS total FROM conflicts
    WHERE (source_intent_id IN (SELECT id FROM mine) OR target_intent_id IN (SELECT id FROM mine)) AND {IS_OPEN}
    ORDER BY severity, seq DESC LIMIT 5
) UNION ALL SELECT * FROM (
    SELECT id, NULL, from_name, substr(message, 1, 300), NULL, count(*) OVER () FROM messages
    WHERE to_agent_id IN (SELECT id FROM me UNION SELECT agent_id FROM mine) AND read_at IS NULL
    ORDER BY seq DESC LIMIT 5
)"""


def notices_for(workspace: Workspace, agent_id: str | None = None) -> dict[str, Any] | None:
    """For the agent with this full id, else for whoever works in this worktree. None where there is nothing to tell.

    An interface puts it beside `data` or `error`, as `notices`. It never fails a reply, and never creates a ledger.
    """
    query = _QUERY.format(agent="id" if agent_id else "worktree", intent="agent_id" if agent_id else "worktree")
    try:
        rows = workspace.ledger.rows(query, agent_id or workspace.repo.root) if workspace.database.exists() else []
    except (GateError, OSError):
        return None
    if not rows:
        return None
    conflicts, messages = [row for row in rows if row["severity"]], [row for row in rows if not row["severity"]]
    return {
        "open_conflicts": conflicts[0]["total"] if conflicts else 0,
        "conflicts": [
            {
                "id": row["id"],
                "severity": row["severity"],
                "kind": row["title"],
                "explanation": row["text"],
                "suggestion": row["suggestion"],
            }
            for row in conflicts
        ],
        "unread_messages": messages[0]["total"] if messages else 0,
        "messages": [{"id": row["id"], "from": row["title"], "message": row["text"]} for row in messages],
    }
