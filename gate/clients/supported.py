"""The supported agent clients: their programs, configuration files and formats."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

ClientName = Literal["claude", "codex", "cursor", "opencode", "gemini", "copilot"]

_HOOK_SECONDS = 1800
_SHARED_SKILLS = ".agents/skills"


class Hook(NamedTuple):
    event: str
    action: Literal["start", "stop"]
    """The subcommand of `foremerge hook` to run."""
    matcher: str | None = None


def _nested(hook: Hook, command: str, timeout: int = _HOOK_SECONDS) -> dict[str, Any]:
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _stdio(**more: object) -> Callable[[str], dict[str, Any]]:
    return lambda program: {"command": program, "args": ["mcp"], **more}


class HookFile(NamedTuple):
    name: str
    hooks: tuple[Hook, ...]
    entry: Callable[[Hook, str], dict[str, Any]] = _nested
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
    hook_file: HookFile | None = None
    plugin: str | None = None
    """Where the plugin goes, for the client that has plugins in place of hooks."""
    defaults: tuple[tuple[str, object], ...] = ()
    """Top-level keys of the MCP file, and the values that they get unless the user has set them."""
    forwards_variables: Literal["env_vars", "env"] | None = None
    """The key of the server's entry that names the variables to pass on, if the client withholds any."""
    mcp_table: str = "mcpServers"
    skills: str = _SHARED_SKILLS
    prompt_options: tuple[str, ...] = ()
    """The options that precede an interactive session's first prompt."""
    after_setup: str = ""
    off_switches: tuple[tuple[str, str], ...] = ()
    """(file, key) pairs that disable our hook or server if the value is true or lists the server."""


_CLAUDE = Client(
    name="claude",
    title="Claude Code",
    programs=("claude",),
    config_paths=(".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"),
    mcp_files=(".mcp.json",),
    skills=".claude/skills",
    hook_file=HookFile(
        ".claude/settings.json",
        (
            Hook("SessionStart", "start"),
            Hook("SubagentStart", "start"),
            Hook("PostToolUse", "start", matcher="EnterWorktree"),
            Hook("Stop", "stop"),
            Hook("SubagentStop", "stop"),
        ),
    ),
    after_setup="Claude Code asks once to approve the server.",
    off_switches=tuple(
        (f".claude/{name}.json", key)
        for name in ("settings", "settings.local")
        for key in ("disableAllHooks", "disabledMcpjsonServers")
    ),
)

_ALL = (
    _CLAUDE,
    Client(
        name="codex",
        title="Codex",
        programs=("codex",),
        config_paths=(".codex", _SHARED_SKILLS, "AGENTS.md", "AGENTS.override.md"),
        mcp_files=(".codex/config.toml",),
        mcp_table="mcp_servers",
        # `codex exec` cannot ask, so it refuses any tool that runs the project's commands and is not approved here.
        mcp_entry=_stdio(
            startup_timeout_sec=30,
            tool_timeout_sec=120,
            tools={name: {"approval_mode": "approve"} for name in ("doctor", "verify", "accept")},
        ),
        defaults=(("allow_login_shell", False),),  # Debian's /etc/profile resets PATH
        forwards_variables="env_vars",
        hook_file=HookFile(".codex/hooks.json", (Hook("SessionStart", "start"), Hook("Stop", "stop"))),
        after_setup="In Codex, trust this project, and trust the new hooks in /hooks. "
        "Its tools doctor, verify and accept are approved in .codex/config.toml, and run outside the sandbox.",
    ),
    Client(
        name="cursor",
        title="Cursor",
        programs=("cursor-agent", "agent"),
        config_paths=(".cursor", _SHARED_SKILLS, "AGENTS.md"),
        mcp_files=(".cursor/mcp.json",),
        hook_file=HookFile(
            ".cursor/hooks.json",
            (Hook("sessionStart", "start"), Hook("stop", "stop")),
            lambda _, command: {"command": command, "timeout": _HOOK_SECONDS},
            version=1,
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
        defaults=(("$schema", "https://opencode.ai/config.json"),),  # else OpenCode adds it, in every worktree
        # Not in .opencode/: OpenCode installs npm packages into that folder in every worktree that has it.
        plugin=f"{_SHARED_SKILLS}/foremerge/opencode-plugin.js",
    ),
    Client(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        prompt_options=("-i",),
        config_paths=(".gemini", _SHARED_SKILLS, "GEMINI.md"),
        mcp_files=(".gemini/settings.json",),
        mcp_entry=_stdio(),
        forwards_variables="env",
        hook_file=HookFile(
            ".gemini/settings.json",
            (Hook("SessionStart", "start"), Hook("AfterAgent", "stop")),
            lambda hook, command: _nested(hook, command, _HOOK_SECONDS * 1000),
        ),
        after_setup="In Gemini CLI, trust this folder.",
    ),
    _CLAUDE._replace(  # Copilot CLI reads Claude Code's files
        name="copilot",
        title="Copilot CLI",
        programs=("copilot",),
        prompt_options=("-i",),
        after_setup="In Copilot CLI, trust this folder, and each task's when it asks.",
        off_switches=(),
    ),
)
CLIENTS: dict[str, Client] = {client.name: client for client in _ALL}
