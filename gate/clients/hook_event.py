"""Reads the event that a client sends to a hook, and builds the answer in that client's format."""

import os
from pathlib import Path
from typing import Any


class HookEvent:
    """Field names vary by client, and unknown ones are ignored."""

    def __init__(self, fields: dict[str, Any]) -> None:
        roots = sorted(fields.get("workspace_roots") or ["."], key=lambda root: not os.path.exists(f"{root}/.git"))
        self.cwd = str(fields.get("cwd") or roots[0])
        self._name = str(fields.get("hook_event_name") or "SessionStart")
        self._subagent = str(fields.get("agent_id") or "")
        self.session = f"{fields.get('session_id') or fields.get('conversation_id')}{self._subagent}"[:200]
        self.was_aborted = fields.get("status") in ("aborted", "error")
        self.ends_a_new_turn = fields.get("loop_count", fields.get("stop_hook_active")) in (0, False)
        self._has_timestamp = "timestamp" in fields
        self._is_cursor = "loop_count" in fields or "cursor_version" in fields

    def shares_worktree(self, root: Path) -> bool:
        """Whether this is a subagent in its parent's worktree, whose unfinished work is not its to fix.

        Claude Code names an isolated subagent's worktree after the subagent's id.
        """
        if self._name not in ("SubagentStart", "SubagentStop"):
            return False
        return not (self._subagent and f"agent-{self._subagent[:8]}" in root.name)

    def block(self, reason: str) -> dict[str, str]:
        return {"followup_message": reason} if self._is_cursor else {"decision": "block", "reason": reason}

    def add_context(self, text: str) -> dict[str, object]:
        if self._is_cursor:
            return {"additional_context": text}
        answer: dict[str, object] = {"hookSpecificOutput": {"hookEventName": self._name, "additionalContext": text}}
        # Copilot CLI reads only the top-level key. Codex, whose events have no timestamp, rejects an answer with it.
        return answer | {"additionalContext": text} if self._has_timestamp else answer
