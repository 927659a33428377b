"""Puts in a task's worktree what Git does not: the agent clients' untracked config, and the files that brief them."""

import os
import shutil
from pathlib import Path

from checks.doctor.dependencies import is_installed_by
from checks.files.kinds import is_cache
from checks.text import format_list
from gate.clients.catalogue import CLIENTS
from gate.git.excludes import exclude_everywhere, exclude_here
from gate.git.listings import list_files
from gate.git.repository import Repository
from gate.git.working_files import read_file
from gate.ledger.tasks import Task, update_task
from gate.workspace import Workspace

CONTEXT_FILE, PARENT_FILE = ".agent-context", ".agent-parent-branch"

_CONFIG_PATHS = sorted({path for client in CLIENTS.values() for path in client.config_paths})
# Other agents' checkouts, even where one has lost its .git file.
_NESTED_CHECKOUTS = [f"--exclude=/{path}/worktrees/" for path in _CONFIG_PATHS]


def copy_client_config(workspace: Workspace, task: Task, sources: list[Path]) -> list[str]:
    """From the first of `sources` that has each file. Git ignores the copies here, and here only. Returns notes."""
    root = workspace.repo.root
    originals = {
        path: source / path for source in reversed(sources) for path in _config_in(workspace.repo._replace(root=source))
    }
    copied = []
    for path in sorted(originals, key=lambda path: originals[path].is_symlink()):
        target = root / path
        if not os.path.lexists(target) and target.parent.resolve() == target.parent:
            target.parent.mkdir(parents=True, exist_ok=True)
            _copy(originals[path], target, root)
            copied.append(path)
    if exposed := _not_ignored(workspace.repo, copied):
        with workspace.lock_common_dir():
            exclude_here(workspace.repo, exposed)
    # Left there, these would count as the agent's uncommitted work.
    exposed = _not_ignored(workspace.repo, exposed)
    for path in exposed:
        (root / path).unlink()
    _note_copies(workspace, task, copied)
    if not exposed:
        return []
    return [
        f"Not copied, since a `!` rule in .gitignore says that it belongs in Git: {format_list(exposed)}. Commit it."
    ]


def write_briefing(workspace: Workspace, task: Task, context: str) -> None:
    _write(workspace, task, {CONTEXT_FILE: f"{context}\n", PARENT_FILE: f"{task.parent}\n"})


def note_new_parent(workspace: Workspace, task: Task, earlier: str) -> None:
    texts = {PARENT_FILE: f"{task.parent}\n"}
    if is_as_copied(workspace.repo, task, CONTEXT_FILE):
        context = os.fsdecode((workspace.repo.root / CONTEXT_FILE).read_bytes())
        texts[CONTEXT_FILE] = context.replace(f"is bound for {earlier}.", f"is bound for {task.parent}.", 1)
    _write(workspace, task, texts)


def _write(workspace: Workspace, task: Task, texts: dict[str, str]) -> None:
    """A file that the project tracks, or that somebody has edited, stays as it is."""
    with workspace.lock_common_dir():
        exclude_everywhere(workspace.repo, texts)
    ours = [
        name
        for name in texts
        if not os.path.lexists(workspace.repo.root / name) or is_as_copied(workspace.repo, task, name)
    ]
    for name in ours:
        (workspace.repo.root / name).write_bytes(os.fsencode(texts[name]))
    for name in _not_ignored(workspace.repo, ours):
        (workspace.repo.root / name).unlink()
    _note_copies(workspace, task, ours)


def is_as_copied(repo: Repository, task: Task, path: str) -> bool:
    """Whether we put this file here and nobody has changed it, whatever has become of its original."""
    reading = read_file(repo, path) if path in task.copies else None
    return reading is not None and reading.entry.oid == task.copies[path]


def _config_in(source: Repository) -> list[str]:
    """Git lists a nested repository as one folder, and that is left out too."""
    listing = list_files(source, "--others", *_NESTED_CHECKOUTS, "--", *_CONFIG_PATHS)
    files = (path for path in listing if not path.endswith("/") and not is_installed_by(path))
    return [path for path in files if not any(map(is_cache, path.split("/")))]


def _copy(original: Path, target: Path, root: Path) -> None:
    if not original.is_symlink():
        shutil.copy2(original, target)
        return
    link = os.readlink(original)
    within = Path(os.path.normpath(target.parent / link))
    target.symlink_to(link if within.is_relative_to(root) and within.exists() else os.path.realpath(original))


def _not_ignored(repo: Repository, paths: list[str]) -> list[str]:
    tops = {path.partition("/")[0] for path in paths}
    if not tops:
        return []
    untracked = list_files(repo, "--others", "--exclude-standard", "--", *tops)
    return sorted({*untracked} & {*paths})


def _note_copies(workspace: Workspace, task: Task, paths: list[str]) -> None:
    contents = {path: reading.entry.oid for path in paths if (reading := read_file(workspace.repo, path))}
    if task.copies | contents != task.copies:
        update_task(workspace.ledger, task, copies=task.copies | contents)
