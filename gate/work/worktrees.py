"""`worktree create`: a plain Git worktree on a new branch."""

import os
from dataclasses import dataclass
from pathlib import Path

from checks.errors import GateError
from gate.git.command import Git
from gate.git.repository import ANY_EXIT
from gate.ledger.events import record
from gate.workspace import Workspace


@dataclass
class NewWorktree:
    path: str
    branch: str
    base: str


def create_worktree(workspace: Workspace, branch: str, path: Path, base: str = "HEAD") -> NewWorktree:
    """The caller holds `lock_common_dir`."""
    repo, ledger, folder = workspace.repo, workspace.ledger, (workspace.cwd / path).resolve()
    if branch.startswith("-") or Git(repo.root, "check-ref-format", f"refs/heads/{branch}", ok=ANY_EXIT).wait():
        raise GateError("INVALID_INPUT", f"{branch[:80]!r} is not a name that a branch can have")
    # Git would make the branch first, and leave it behind when it then refuses the folder.
    if folder.exists() and (not folder.is_dir() or os.listdir(folder)):
        raise GateError("INVALID_INPUT", f"{folder} already exists", "Choose another --path.")
    commit = repo.resolve(base)
    if commit is None:
        raise GateError("NOT_FOUND", f"There is no commit {base[:80]!r}")
    try:
        Git(repo.root, "worktree", "add", "--quiet", "-b", branch, "--", str(folder), commit).wait()
    except GateError as error:
        if not (folder / ".git").exists():  # Git takes the worktree back after any failure but the hook's
            raise
        hook = Git(folder, "rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout").text()
        message = f"The post-checkout hook failed in the new worktree, so {error.message}"
        raise GateError("GIT_ERROR", message, f"Mend {hook}", **error.details) from None
    record(ledger, "worktree.created", branch, path=folder, base=commit)
    return NewWorktree(str(folder), branch, commit)
