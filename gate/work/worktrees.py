"""`worktree create`: a plain Git worktree on a new branch."""

import os
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from gate.git.checkouts import add_worktree
from gate.git.refs import branch_name
from gate.ledger.events import record
from gate.workspace import Workspace


@dataclass
class NewWorktree:
    path: str
    branch: str
    base: str


def create_worktree(workspace: Workspace, branch: str, path: Path, base: str = "HEAD") -> NewWorktree:
    """Create a worktree on a new branch. The caller must hold `lock_common_dir`."""
    repo, ledger, folder = workspace.repo, workspace.ledger, (workspace.cwd / path).resolve()
    branch = branch_name(repo, branch)
    # Git would make the branch first, and leave it behind when it then refuses the folder.
    if folder.exists() and (not folder.is_dir() or os.listdir(folder)):
        raise GateError("INVALID_INPUT", f"{folder} already exists", "Choose another --path.")
    commit = repo.resolve(base)
    if commit is None:
        raise GateError("NOT_FOUND", f"There is no commit {base[:80]!r}")
    add_worktree(repo, folder, branch, commit)
    record(ledger, "worktree.created", branch, path=folder, base=commit)
    return NewWorktree(str(folder), branch, commit)
