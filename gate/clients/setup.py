"""`setup`: gives a client the MCP server, the skill and the stop hook, in the project's own files."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from checks.cache import digest
from checks.config import toml_edits
from checks.config.user_files import UserFile
from checks.errors import GateError
from checks.files.nesting import parse_toml
from gate.clients import jsonc
from gate.clients.supported import Client, StopHook
from gate.workspace import Workspace

SERVER_NAME = "foremerge"

Action = Literal["added", "updated", "unchanged", "kept"]


class ConfigFile(UserFile):
    def __init__(self, root: Path, name: str) -> None:
        if not (root / name).resolve().is_relative_to(root):
            message = f"{name} leads out of the project, to {(root / name).resolve()}"
            raise GateError("INVALID_INPUT", message, "Only a project's own files are edited.")
        super().__init__(root / name)
        self.name = name
        self._is_toml = name.endswith(".toml")

    def get(self, *path: str) -> Any:
        """Return the value at `path`, or None."""
        try:
            value = parse_toml(self.text) if self._is_toml else jsonc.loads(self.text.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise self.malformed(str(error)) from None
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                raise self.malformed(f"{'.'.join(path[:depth]) or 'the file'} should contain keys and values")
            if key not in value:
                return None
            value = value[key]
        return value

    def put(self, path: list[str | int], value: object) -> None:
        if self._is_toml:
            self.text = toml_edits.put(self.text, [str(key) for key in path], value, self.name)
        else:
            self.text = jsonc.put(self.text if self.text.strip() else "{}\n", path, value)

    def malformed(self, cause: str) -> GateError:
        return GateError("INVALID_INPUT", f"{self.name} is malformed: {cause}", "Repair it; nothing was changed.")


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
            name = mcp_file(root, client)
            steps.append(SetupStep(client.name, "mcp", name, _add_server(opened(name), client, program, force)))
        name = f"{client.skills}/{SERVER_NAME}/SKILL.md"
        steps.append(SetupStep(client.name, "skill", name, _add_skill(opened(name), force)))
        if hook := client.hook:
            steps.append(SetupStep(client.name, "hook", hook.file, _add_hook(opened(hook.file), hook, program, force)))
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


def _add_server(file: ConfigFile, client: Client, program: str, force: bool) -> Action:
    """Add the server's entry. Keys that the user added, such as `env`, are always kept."""
    ours, theirs = client.mcp_entry(program), file.get(client.mcp_table, SERVER_NAME)
    if not isinstance(theirs, dict):
        file.put([client.mcp_table, SERVER_NAME], ours)
        return "added"
    differing = [key for key in ours if theirs.get(key) != ours[key]]
    if not force:
        return "kept" if {"command", "args"}.intersection(differing) else "unchanged"
    for key in differing:
        file.put([client.mcp_table, SERVER_NAME, key], ours[key])
    return "updated" if differing else "unchanged"


def _add_skill(file: ConfigFile, force: bool) -> Action:
    """Write the skill. Its last line is a digest of the rest, to tell an older version from an edited one."""

    def with_digest(text: str) -> str:
        return f"{text}\n<!-- foremerge setup {digest(text)[:12]} -->\n"

    ours, theirs = with_digest(Path(__file__).with_name("SKILL.md").read_text("utf-8")), file.text
    if theirs == ours:
        return "unchanged"
    if theirs and not force and theirs != with_digest(theirs.rpartition("\n<!-- foremerge setup ")[0]):
        return "kept"
    file.text = ours
    return "updated" if theirs else "added"


def _add_hook(file: ConfigFile, hook: StopHook, program: str, force: bool) -> Action:
    command, entries = shlex.join([program, "hook", "stop"]), file.get("hooks", hook.event)
    if entries is not None and not isinstance(entries, list):
        raise file.malformed(f"hooks.{hook.event} should be a list")
    for place, theirs in hook_commands(entries or []):
        if theirs == command or not force:
            return "unchanged" if theirs == command else "kept"
        file.put(["hooks", hook.event, *place], command)
        return "updated"
    if hook.version and file.get("version") is None:
        file.put(["version"], hook.version)
    if entries:
        file.put(["hooks", hook.event, len(entries)], hook.entry(command))
    else:
        file.put(["hooks", hook.event], [hook.entry(command)])
    return "added"


def hook_commands(value: object, *place: str | int) -> list[tuple[tuple[str | int, ...], str]]:
    """Return the key path and text of each command in `value` that calls our stop hook."""
    if isinstance(value, str):
        return [(place, value)] if re.search(r"\b(?:foremerge|fmg)\b.*\bhook stop\b", value) else []
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, item in items for found in hook_commands(item, *place, key)]
