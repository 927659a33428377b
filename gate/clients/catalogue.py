"""What differs from one agent client to the next."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

ClientName = Literal["claude", "codex", "cursor", "opencode", "gemini"]

HOOK_TIMEOUT_SECONDS = 1800
_SHARED_SKILLS = ".agents/skills"


class StopHook(NamedTuple):
    file: str
    event: str
    entry: Callable[[str], dict[str, Any]]
    """From the shell command, the item for the event's list."""
    version: int | None = None


class Client(NamedTuple):
    name: ClientName
    title: str
    programs: tuple[str, ...]
    """The names that it is installed under, likeliest first."""
    prompt_options: tuple[str, ...]
    """What stands before an interactive session's first prompt."""
    config_paths: tuple[str, ...]
    """The project's files and folders that configure it."""
    mcp_files: tuple[str, ...]
    """The first that exists is used, else the first."""
    mcp_table: str
    mcp_entry: Callable[[str], dict[str, Any]]
    """From our program, the server's entry."""
    skills: str
    hook: StopHook | None
    after_setup: str = ""
    off_switches: tuple[tuple[str, str], ...] = ()
    """Each a file and a key that disables our hook or server, by being true or by listing the server."""


def _nested(timeout: int) -> Callable[[str], dict[str, Any]]:
    return lambda command: {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _stdio(**more: object) -> Callable[[str], dict[str, Any]]:
    return lambda program: {"command": program, "args": ["mcp"], **more}


CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        Client(
            name="claude",
            title="Claude Code",
            programs=("claude",),
            prompt_options=(),
            config_paths=(".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"),
            mcp_files=(".mcp.json",),
            mcp_table="mcpServers",
            mcp_entry=_stdio(type="stdio"),
            skills=".claude/skills",
            hook=StopHook(".claude/settings.json", "Stop", _nested(HOOK_TIMEOUT_SECONDS)),
            after_setup="Claude Code asks once to approve the server.",
            off_switches=tuple(
                (f".claude/{name}.json", key)
                for name in ("settings", "settings.local")
                for key in ("disableAllHooks", "disabledMcpjsonServers")
            ),
        ),
        Client(
            name="codex",
            title="Codex",
            programs=("codex",),
            prompt_options=(),
            config_paths=(".codex", _SHARED_SKILLS, "AGENTS.md", "AGENTS.override.md"),
            mcp_files=(".codex/config.toml",),
            mcp_table="mcp_servers",
            mcp_entry=_stdio(startup_timeout_sec=30, tool_timeout_sec=120),
            skills=_SHARED_SKILLS,
            hook=StopHook(".codex/hooks.json", "Stop", _nested(HOOK_TIMEOUT_SECONDS)),
            after_setup="In Codex, trust this project, and trust the new hook in /hooks.",
        ),
        Client(
            name="cursor",
            title="Cursor",
            programs=("cursor-agent", "agent"),
            prompt_options=(),
            config_paths=(".cursor", _SHARED_SKILLS, "AGENTS.md"),
            mcp_files=(".cursor/mcp.json",),
            mcp_table="mcpServers",
            mcp_entry=_stdio(type="stdio"),
            skills=_SHARED_SKILLS,
            hook=StopHook(
                ".cursor/hooks.json", "stop", lambda command: {"command": command, "timeout": HOOK_TIMEOUT_SECONDS}, 1
            ),
        ),
        Client(
            name="opencode",
            title="OpenCode",
            programs=("opencode",),
            prompt_options=("--prompt",),
            config_paths=(".opencode", "opencode.json", "opencode.jsonc", _SHARED_SKILLS, "AGENTS.md"),
            mcp_files=("opencode.json", "opencode.jsonc"),
            mcp_table="mcp",
            mcp_entry=lambda program: {"type": "local", "command": [program, "mcp"], "enabled": True},
            skills=_SHARED_SKILLS,
            hook=None,
        ),
        Client(
            name="gemini",
            title="Gemini CLI",
            programs=("gemini",),
            prompt_options=("-i",),
            config_paths=(".gemini", _SHARED_SKILLS, "GEMINI.md"),
            mcp_files=(".gemini/settings.json",),
            mcp_table="mcpServers",
            mcp_entry=_stdio(),
            skills=_SHARED_SKILLS,
            hook=StopHook(".gemini/settings.json", "AfterAgent", _nested(HOOK_TIMEOUT_SECONDS * 1000)),
            after_setup="In Gemini CLI, trust this folder.",
        ),
    )
}
