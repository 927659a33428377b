"""Tells from the environment whether an agent made this call, and refuses it what only a person may do.

This stops an agent that reaches for a flag. It is no security boundary: a process can change its own environment.
"""

import os

from checks.errors import GateError

# Each is set only in the commands that an agent runs. Settings such as CODEX_HOME are in a person's shell too.
AGENT_MARKERS = {
    "FOREMERGE_TASK": "a task's agent",
    "CLAUDECODE": "Claude Code",
    "CODEX_THREAD_ID": "Codex",
    "CODEX_SANDBOX": "Codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "Codex",
    "CODEX_CI": "Codex",
    "GEMINI_CLI": "Gemini CLI",
    "OPENCODE": "OpenCode",
    "CURSOR_AGENT": "Cursor",
    "COPILOT_CLI": "Copilot",
    "COPILOT_AGENT": "Copilot",
    "COPILOT_AGENT_SESSION_ID": "Copilot",
    "AI_AGENT": "an agent",
}


def agent_marker() -> str | None:
    """Return the variable which shows that an agent made this call, if there is one."""
    return next((name for name in AGENT_MARKERS if os.environ.get(name)), None)


def require_person(what: str) -> None:
    if marker := agent_marker():
        message = f"{what} is for people, and this call comes from {AGENT_MARKERS[marker]} ({marker} is set)"
        hint = "If you are a person, run it from your own terminal. If you are an agent, tell a person what blocks you."
        raise GateError("FORBIDDEN", message, hint)
