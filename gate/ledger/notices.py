"""The one query behind every reply's notices. It reads agents, intents, conflicts and messages."""

from pathlib import Path
from typing import Any

from gate.ledger.statuses import IS_OPEN, LIVE
from gate.ledger.store import Ledger

_CONFLICT_FIELDS = ("id", "severity", "kind", "explanation", "suggestion")
# A message row has no severity. Its sender is in `kind`, and its text in `explanation`.
_QUERY = f"""
WITH me AS (SELECT id FROM agents WHERE {{agent}} = ?1), mine AS (
    SELECT id, agent_id FROM intents WHERE {{intent}} = ?1 AND status IN {LIVE}
    UNION SELECT id, agent_id FROM intents WHERE agent_id IN me AND status IN {LIVE} AND adopted
)
SELECT * FROM (
    SELECT id, severity, kind, explanation, suggestion, count(*) OVER () AS total FROM conflicts
    WHERE (source_intent_id IN (SELECT id FROM mine) OR target_intent_id IN (SELECT id FROM mine)) AND {IS_OPEN}
    ORDER BY severity, seq DESC LIMIT 5
) UNION ALL SELECT * FROM (
    SELECT id, NULL, from_name, substr(message, 1, 300), NULL, count(*) OVER () FROM messages
    WHERE to_agent_id IN (SELECT id FROM me UNION SELECT agent_id FROM mine) AND read_at IS NULL
    ORDER BY seq DESC LIMIT 5
)"""


def read_notices(ledger: Ledger, agent_id: str | None, worktree: Path) -> dict[str, Any] | None:
    """Return the open conflicts and unread messages of an agent, or else of a worktree. None if there are none."""
    query = _QUERY.format(agent="id" if agent_id else "worktree", intent="agent_id" if agent_id else "worktree")
    rows = ledger.rows(query, agent_id or worktree)
    if not rows:
        return None
    conflicts = [row for row in rows if row["severity"]]
    messages = [row for row in rows if not row["severity"]]
    return {
        "open_conflicts": conflicts[0]["total"] if conflicts else 0,
        "conflicts": [{name: row[name] for name in _CONFLICT_FIELDS} for row in conflicts],
        "unread_messages": messages[0]["total"] if messages else 0,
        "messages": [{"id": row["id"], "from": row["kind"], "message": row["explanation"]} for row in messages],
    }
