"""`setup`: gives a client the MCP server, the skill and the hooks, in the project's own files."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from checks.cache import digest
from gate.clients import variables
from gate.clients.config_file import ConfigFile
from gate.clients.supported import Client, Hook, HookFile
from gate.workspace import Workspace

SERVER_NAME = "foremerge"

Action = Literal["added", "updated", "unchanged", "kept"]


@dataclass
class SetupStep:
    client: str
    part: Literal["mcp", "skill", "hook"]
    path: str
    action: Action
    """`kept`: it differs from ours, and is replaced only with `--force`."""


@dataclass
class Setup:
    steps: list[SetupStep]
    dry_run: bool
    notes: list[str]


def set_up(
    workspace: Workspace, clients: list[Client], *, force: bool = False, dry_run: bool = False, skip_mcp: bool = False
) -> Setup:
    """Configure the clients. All edits are computed before any is saved, so a malformed file changes nothing."""
    workspace.repo.require_worktree()
    root, program = workspace.repo.root, _own_command()
    files: dict[Path, ConfigFile] = {}

    def opened(name: str) -> ConfigFile:
        file = ConfigFile(root, name)
        return files.setdefault(file.path, file)

    steps = []
    for client in clients:
        if not skip_mcp:
            file = opened(mcp_file(root, client))
            actions = [_add_server(file, client, program, force), _add_variables(file, client, workspace)]
            steps.append(SetupStep(client.name, "mcp", file.name, _overall([*actions, _add_defaults(file, client)])))
        file = opened(f"{client.skills}/{SERVER_NAME}/SKILL.md")
        action = _add_own_file(file, _template("SKILL.md"), "<!-- foremerge setup {} -->", force)
        steps.append(SetupStep(client.name, "skill", file.name, action))
        if hook_file := client.hook_file:
            file = opened(hook_file.name)
            actions = [_add_hook(file, hook_file, hook, program, force) for hook in hook_file.hooks]
            steps.append(SetupStep(client.name, "hook", file.name, _overall(actions)))
        if client.plugin:
            action = _add_plugin(opened(client.plugin), opened(mcp_file(root, client)), client, program, force)
            steps.append(SetupStep(client.name, "hook", client.plugin, action))
    for file in files.values():
        if file.changed and not dry_run:
            file.save()
    edited = {step.client for step in steps if step.action in ("added", "updated")}
    notes = [client.after_setup for client in clients if client.after_setup and client.name in edited]
    if edited and os.path.isabs(program):
        notes.append(f"This foremerge is not the one on PATH, so the files name it in full: {program}")
    return Setup(steps, dry_run, notes)


def mcp_file(root: Path, client: Client) -> str:
    return next((name for name in client.mcp_files if (root / name).exists()), client.mcp_files[0])


def _own_command() -> str:
    """Return `foremerge` if PATH finds this install, so that the files can be shared. Else return the full path."""
    own = Path(sys.argv[0]).resolve().with_name("foremerge")
    found = shutil.which("foremerge")
    return "foremerge" if not own.exists() or (found and Path(found).resolve() == own) else str(own)


def _overall(actions: list[Action]) -> Action:
    """Return the one action that describes several edits of a part."""
    precedence: tuple[Action, ...] = ("added", "kept", "updated", "unchanged")
    return min(actions, key=precedence.index)


def _template(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _add_server(file: ConfigFile, client: Client, program: str, force: bool) -> Action:
    """Add the server's entry. Keys that the user added, such as `env`, are always kept."""
    ours, theirs = client.mcp_entry(program), file.get(client.mcp_table, SERVER_NAME)
    if not isinstance(theirs, dict):
        file.put([client.mcp_table, SERVER_NAME], ours)
        return "added"
    if not force and any(theirs.get(key) != ours.get(key) for key in ("command", "args")):
        return "kept"
    outdated = [key for key in ours if key not in theirs or (force and key != "tools" and theirs[key] != ours[key])]
    for key in outdated:
        file.put([client.mcp_table, SERVER_NAME, key], ours[key])
    return "updated" if outdated else "unchanged"


def _add_variables(file: ConfigFile, client: Client, workspace: Workspace) -> Action:
    """Make the client pass the checks' variables on to the server."""
    if not (key := client.forwards_variables):
        return "unchanged"
    path = (client.mcp_table, SERVER_NAME, key)
    theirs = file.get(*path)
    if not isinstance(theirs, (list if key == "env_vars" else dict) | None):
        raise file.malformed(f"{'.'.join(path)} has the wrong type")
    missing = variables.not_forwarded(workspace, client, theirs or ())
    if key == "env":
        for name in missing:
            file.put([*path, name], variables.reference_to(name))
    elif missing:
        file.put([*path], [*(theirs or ()), *missing])
    return "updated" if missing else "unchanged"


def _add_defaults(file: ConfigFile, client: Client) -> Action:
    missing = {key: value for key, value in client.defaults if file.get(key) is None}
    for key, value in missing.items():
        file.put([key], value)
    return "updated" if missing else "unchanged"


def _add_own_file(file: ConfigFile, text: str, comment: str, force: bool) -> Action:
    """Write a whole file. Its last line is `comment` with a digest, to tell an older version from an edited one."""

    def with_digest(text: str) -> str:
        return f"{text}\n{comment.format(digest(text)[:12])}\n"

    ours, theirs = with_digest(text), file.text
    if theirs == ours:
        return "unchanged"
    if theirs and not force and theirs != with_digest(theirs.removesuffix("\n").rpartition("\n")[0]):
        return "kept"
    file.text = ours
    return "updated" if theirs else "added"


def _add_plugin(file: ConfigFile, config: ConfigFile, client: Client, program: str, force: bool) -> Action:
    """Write OpenCode's plugin, and list it in the configuration."""
    text = _template("opencode-plugin.js").replace('"foremerge"', json.dumps(program), 1)
    action = _add_own_file(file, text, "// foremerge setup {}", force)
    if f"./{client.plugin}" in config.get_list("plugin"):
        return action
    config.append(["plugin"], f"./{client.plugin}")
    return _overall([action, "added"])


def _add_hook(file: ConfigFile, hook_file: HookFile, hook: Hook, program: str, force: bool) -> Action:
    command = shlex.join([program, "hook", hook.action])
    for key_path, theirs in hook_commands(file.get_list("hooks", hook.event), hook):
        if theirs == command or not force:
            return "unchanged" if theirs == command else "kept"
        file.put(["hooks", hook.event, *key_path], command)
        return "updated"
    if hook_file.version and file.get("version") is None:
        file.put(["version"], hook_file.version)
    file.append(["hooks", hook.event], hook_file.entry(hook, command))
    return "added"


def hook_commands(value: object, hook: Hook, *key_path: str | int) -> list[tuple[tuple[str | int, ...], str]]:
    """Return the key path and text of each command in `value` that calls this hook of ours."""
    if isinstance(value, str):
        return [(key_path, value)] if re.search(rf"\b(?:foremerge|fmg)\b.*\bhook {hook.action}\b", value) else []
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return []
    return [found for key, item in value.items() for found in hook_commands(item, hook, *key_path, key)]
