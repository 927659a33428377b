"""Finds what an agent left outside its branch: running processes, and changes in the primary checkout."""

import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from checks.files.fingerprint import Stamp
from checks.files.kinds import is_cache
from checks.install.products import stamp_of
from checks.text import format_list
from gate.git.diffs.provenance import paths_in_status
from gate.git.git_folder import commits_written
from gate.git.repository import Repository
from gate.landing.live_agents import is_marked
from gate.ledger.tasks import Task
from gate.workspace import Workspace

_GRACE_SECONDS = 2
_SET_BY_GIT = "GIT_EXEC_PATH"


class PrimaryState(NamedTuple):
    repo: Repository
    branch: str | None
    commits: list[str]
    """The commits that were made there. A landing only moves the branch, so it adds none."""
    files: dict[str, Stamp | None]
    """The files that differ from HEAD or are not tracked. A landing never writes these, and leaves no new one."""


def read_primary(workspace: Workspace) -> PrimaryState | None:
    """Return the state of the primary checkout, or None if there is none that Git can read."""
    primary = workspace.repo.worktrees()[0]
    repo = workspace.repo._replace(root=primary.path, git_dir=workspace.repo.common_dir)
    with contextlib.suppress(GateError):
        return None if primary.bare else _state_of(repo)
    return None


def changes_since(before: PrimaryState | None) -> str | None:
    """Say what changed in the primary checkout, other than by landings. Who changed it cannot be known."""
    if before is None:
        return None
    repo, after = before.repo, _state_of(before.repo)
    paths = [path for path in after.files if path not in before.files]
    paths += [path for path, earlier in before.files.items() if stamp_of(repo.root / path) != earlier]
    changes = [f"the files {format_list(sorted(paths), 10)}"] if paths else []
    known = set(before.commits)
    if commits := [commit for commit in after.commits if commit not in known]:
        titles = [f"{commit[:8]} ({''.join(repo.subjects(None, commit, 1))[:60]})" for commit in commits[:10]]
        changes.append(f"the new commits {format_list(titles + commits[10:], 10)}")
    if after.branch != before.branch:
        changes.append(f"a switch to {after.branch or 'a detached HEAD'}")
    if not changes:
        return None
    return f"The primary checkout, {repo.root}, changed while the agent ran: {'; '.join(changes)}."


def processes_left(task: Task, root: Path, started: float) -> list[str]:
    """Name the agent's processes that still run, after giving them a moment to exit."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while (left := _processes_of(task, root, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def _processes_of(task: Task, root: Path, started: float) -> list[str]:
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # Start times are only exact to a second.
            if process.create_time() < started - 1 or process.pid == os.getpid():
                continue
            # One that cleared its environment is told from a person's shell by its process group or its lost parent.
            is_descendant = os.getpgid(process.pid) == os.getpgrp() or process.ppid() == 1
            if not (is_marked(process, task) or (is_descendant and Path(process.cwd()).is_relative_to(root))):
                continue
            # Git's own daemons and its hooks' background jobs are not the agent's work.
            is_gits = _SET_BY_GIT in process.environ() and _SET_BY_GIT not in os.environ
            if not is_gits and process.status() != psutil.STATUS_ZOMBIE:
                found.append(f"{process.name()} (pid {process.pid})")
    return found


def _state_of(repo: Repository) -> PrimaryState:
    files = [path for path in paths_in_status(repo) if not (path.endswith("/") or any(map(is_cache, path.split("/"))))]
    stamps = {path: stamp_of(repo.root / path) for path in files}
    return PrimaryState(repo, repo.current_branch(), commits_written(repo.git_dir), stamps)
