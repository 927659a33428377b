"""Writes a task's untracked files: copies of the agent clients' config, and the agent's briefing."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from checks.config.registry import FILE_NAME, format_command
from checks.doctor.dependencies import is_installed_by
from checks.files.kinds import is_cache
from checks.text import format_list
from gate.clients.supported import CLIENTS
from gate.git.excludes import exclude_everywhere, exclude_here
from gate.git.repository import Repository
from gate.git.snapshots.listings import list_files
from gate.git.snapshots.working_files import read_file
from gate.ledger.tasks import Task, update_task
from gate.registry import active_registry
from gate.workspace import Workspace

CONTEXT_FILE, PARENT_FILE = ".agent-context", ".agent-parent-branch"

_CONFIG_PATHS = sorted({path for client in CLIENTS.values() for path in client.config_paths})
# Other agents' checkouts, even where one has lost its .git file.
_NESTED_CHECKOUTS = [f"--exclude=/{path}/worktrees/" for path in _CONFIG_PATHS]


def copy_client_config(workspace: Workspace, task: Task, sources: list[Path]) -> list[str]:
    """Copy each file from the first source that has it, and ignore it in this worktree only. Return notes."""
    repo, root = workspace.repo, workspace.repo.root
    originals = {}
    for source in reversed(sources):
        for path in list_files(repo._replace(root=source), "--others", *_NESTED_CHECKOUTS, "--", *_CONFIG_PATHS):
            # Git lists a nested repository as one folder.
            if not (path.endswith("/") or is_installed_by(path) or any(map(is_cache, path.split("/")))):
                originals[path] = source / path
    copied = []
    for path, original in sorted(originals.items(), key=lambda item: item[1].is_symlink()):
        target = root / path
        if not os.path.lexists(target) and target.parent.resolve() == target.parent:
            target.parent.mkdir(parents=True, exist_ok=True)
            if original.is_symlink():
                link = os.readlink(original)
                local = Path(os.path.normpath(target.parent / link))
                target.symlink_to(link if local.is_relative_to(root) and local.exists() else os.path.realpath(original))
            else:
                shutil.copy2(original, target)
            copied.append(path)
    if exposed := _not_ignored(workspace.repo, copied):
        with workspace.lock_common_dir():
            exclude_here(workspace.repo, exposed, task.id)
    # Left there, these would count as the agent's uncommitted work.
    exposed = _not_ignored(workspace.repo, exposed)
    for path in exposed:
        (root / path).unlink()
    _record_copies(workspace, task, copied)
    note = f"Not copied, since a `!` rule in .gitignore says that it belongs in Git: {format_list(exposed)}. Commit it."
    return [note] if exposed else []


def write_briefing(workspace: Workspace, task: Task, details: Sequence[str] = ()) -> str:
    """Write the context and parent files, unless they are tracked or were edited. Return the context."""
    repo, checks = workspace.repo, active_registry(workspace).registry.checks.values()
    lines = [
        f"You are working on the task {task.name}, in the Git worktree {repo.root}.",
        f"Its branch, {task.branch}, will be merged into {task.parent}. Stay in this folder and on this branch.",
        "Commit your work, and run `foremerge verify` until it says VERIFIED. If you cannot get there, say why.",
        f"Do not merge or push. The gate lands what you commit, once the checks pass. Leave {FILE_NAME} as it is.",
    ]
    if commands := "; ".join(f"{check.name} (`{format_command(check.command)[:200]}`)" for check in checks):
        lines.append(f"The checks: {commands}.")
    context = "\n".join([*lines, *details, "", f"The task:\n{task.prompt}" if task.prompt else "Ask what the task is."])
    texts = {CONTEXT_FILE: context, PARENT_FILE: task.parent}
    with workspace.lock_common_dir():
        exclude_everywhere(repo, texts)
        copies = [path for path in task.copies if path not in texts]
        if _not_ignored(repo, copies):  # the repository was moved, to another machine or by an older version
            exclude_here(repo, copies, task.id)
    writable = [name for name in texts if not os.path.lexists(repo.root / name) or is_as_copied(repo, task, name)]
    for name in writable:
        (repo.root / name).write_bytes(os.fsencode(f"{texts[name]}\n"))
    for name in _not_ignored(repo, writable):
        (repo.root / name).unlink()
    _record_copies(workspace, task, writable)
    return context


def is_as_copied(repo: Repository, task: Task, path: str) -> bool:
    """Whether the gate wrote this file and nobody has changed it since, even if its original has changed."""
    reading = read_file(repo, path) if path in task.copies else None
    return reading is not None and reading.entry.oid == task.copies[path]


def _not_ignored(repo: Repository, paths: list[str]) -> list[str]:
    tops = {path.partition("/")[0] for path in paths}
    untracked = list_files(repo, "--others", "--exclude-standard", "--", *tops) if tops else []
    return sorted({*untracked} & {*paths})


def _record_copies(workspace: Workspace, task: Task, paths: list[str]) -> None:
    contents = {path: reading.entry.oid for path in paths if (reading := read_file(workspace.repo, path))}
    if task.copies | contents != task.copies:
        update_task(workspace.ledger, task, copies=task.copies | contents)
