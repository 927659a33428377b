"""`doctor --client`: checks a client's configuration, and starts the MCP server as the client would."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from checks.errors import GateError
from checks.findings import Finding
from checks.text import format_list, printable
from gate.clients import variables
from gate.clients.config_file import ConfigFile
from gate.clients.setup import SERVER_NAME, hook_commands, mcp_file, set_up
from gate.clients.supported import Client, HookFile
from gate.workspace import Workspace

_START_SECONDS = 30
_PARTS = {"mcp": "the MCP server", "skill": "the skill", "hook": "a hook"}


def client_findings(workspace: Workspace, client: Client) -> list[Finding]:
    root = str(workspace.repo.root)
    try:
        problems = list(_problems(workspace, client))
    except GateError as error:
        return [Finding("client", f"{client.title}: {error.message}", True, worktree=root, fix=error.hint)]
    return [Finding("client", f"{client.title}: {what}", True, None, path, root, fix) for path, what, fix in problems]


def _problems(workspace: Workspace, client: Client) -> Iterator[tuple[str, str, str]]:
    """Yield the path, description and fix of each problem."""
    root = workspace.repo.root
    again = f"foremerge setup {client.name} --force"
    for step in set_up(workspace, [client], dry_run=True).steps:
        if step.action == "added":
            yield step.path, f"{_PARTS[step.part]} is not in {step.path}", f"foremerge setup {client.name}"
    file = ConfigFile(root, mcp_file(root, client))
    entry = file.get(client.mcp_table, SERVER_NAME)
    if isinstance(entry, dict) and (problem := _try_server(entry, root)):
        yield file.name, f"the MCP server in {file.name} {problem}", again
    if isinstance(entry, dict) and client.forwards_variables:
        withheld = variables.not_forwarded(workspace, client, entry.get(client.forwards_variables) or ())
        if withheld := [name for name in withheld if name in os.environ]:
            problem = f"the MCP server is not given {format_list(withheld)}, so its checks may fail"
            yield file.name, problem, f"foremerge setup {client.name}"
    if hook_file := client.hook_file:
        file = ConfigFile(root, hook_file.name)
        for program in _hook_programs(file, hook_file):
            if "$" not in program and "=" not in program and not shutil.which(program):
                yield file.name, f"a hook in {file.name} runs {program}, which is not there", again
    for name, key in client.off_switches:
        value = ConfigFile(root, name).get(key)
        if value is True or (isinstance(value, list) and SERVER_NAME in value):
            yield name, f"{key} in {name} turns the gate off", f"Change {key} in {name}"


def _hook_programs(file: ConfigFile, hook_file: HookFile) -> list[str]:
    found = [each for hook in hook_file.hooks for each in hook_commands(file.get("hooks", hook.event), hook)]
    return sorted({shlex.shlex(command, posix=True, punctuation_chars=True).get_token() or "" for _, command in found})


def _try_server(entry: dict[str, Any], root: Path) -> str | None:
    """Start the server, and return what is wrong with it, if anything."""
    import anyio
    import mcp

    if entry.get("enabled") is False:
        return "is disabled"
    command = entry.get("command")
    words = command if isinstance(command, list) else [command, *(entry.get("args") or [])]
    program, *args = (os.path.expandvars(str(word)) for word in words or [""])
    if not shutil.which(root / program if "/" in program else program):
        return f"runs {program}, which is not there"

    async def tool_names(stderr: Any) -> set[str]:
        env = variables.resolved(entry.get("env") or entry.get("environment") or {})
        server = mcp.StdioServerParameters(command=program, args=args, cwd=root, env=env)
        with anyio.fail_after(_START_SECONDS):
            async with mcp.Client(mcp.stdio_client(server, errlog=stderr)) as session:
                return {tool.name for tool in (await session.list_tools()).tools}

    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            names = anyio.run(tool_names, stderr)
        except Exception:  # the SDK wraps whatever went wrong in groups; the server's stderr says more
            stderr.seek(0)
            return f"does not answer\n{printable(stderr.read()[-1000:])}".strip()
    return None if {"verify", "accept"} <= names else "is another program: it has no verify tool"
