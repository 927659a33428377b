"""The supported agent clients: their programs, configuration files and formats."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

ClientName = Literal["claude", "codex", "cursor", "opencode", "gemini"]

_HOOK_SECONDS = 1800
_SHARED_SKILLS = ".agents/skills"


def _nested(timeout: int) -> Callable[[str], dict[str, Any]]:
    return lambda command: {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _stdio(**more: object) -> Callable[[str], dict[str, Any]]:
    return lambda program: {"command": program, "args": ["mcp"], **more}


class StopHook(NamedTuple):
    file: str
    event: str
    entry: Callable[[str], dict[str, Any]]
    """Builds the event's list item from a shell command."""
    version: int | None = None


class Client(NamedTuple):
    name: ClientName
    title: str
    programs: tuple[str, ...]
    """Executable names, most likely first."""
    config_paths: tuple[str, ...]
    mcp_files: tuple[str, ...]
    """The first existing file is used. If none exists, the first is created."""
    mcp_entry: Callable[[str], dict[str, Any]] = _stdio(type="stdio")
    """Builds the server's entry from the path of foremerge."""
    hook: StopHook | None = None
    mcp_table: str = "mcpServers"
    skills: str = _SHARED_SKILLS
    prompt_options: tuple[str, ...] = ()
    """The options that precede an interactive session's first prompt."""
    after_setup: str = ""
    off_switches: tuple[tuple[str, str], ...] = ()
    """(file, key) pairs that disable our hook or server if the value is true or lists the server."""


_ALL = (
    Client(
        name="claude",
        title="Claude Code",
        programs=("claude",),
        config_paths=(".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"),
        mcp_files=(".mcp.json",),
        skills=".claude/skills",
        hook=StopHook(".claude/settings.json", "Stop", _nested(_HOOK_SECONDS)),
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
        config_paths=(".codex", _SHARED_SKILLS, "AGENTS.md", "AGENTS.override.md"),
        mcp_files=(".codex/config.toml",),
        mcp_table="mcp_servers",
        mcp_entry=_stdio(startup_timeout_sec=30, tool_timeout_sec=120),
        hook=StopHook(".codex/hooks.json", "Stop", _nested(_HOOK_SECONDS)),
        after_setup="In Codex, trust this project, and trust the new hook in /hooks.",
    ),
    Client(
        name="cursor",
        title="Cursor",
        programs=("cursor-agent", "agent"),
        config_paths=(".cursor", _SHARED_SKILLS, "AGENTS.md"),
        mcp_files=(".cursor/mcp.json",),
        hook=StopHook(".cursor/hooks.json", "stop", lambda command: {"command": command, "timeout": _HOOK_SECONDS}, 1),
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
    ),
    Client(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        prompt_options=("-i",),
        config_paths=(".gemini", _SHARED_SKILLS, "GEMINI.md"),
        mcp_files=(".gemini/settings.json",),
        mcp_entry=_stdio(),
        hook=StopHook(".gemini/settings.json", "AfterAgent", _nested(_HOOK_SECONDS * 1000)),
        after_setup="In Gemini CLI, trust this folder.",
    ),
)
CLIENTS: dict[str, Client] = {client.name: client for client in _ALL}
