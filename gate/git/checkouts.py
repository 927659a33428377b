"""Commands that create, change or remove a worktree's files."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from checks.errors import GateError
from checks.files.kinds import ALWAYS_IGNORED
from checks.files.memo import read_start
from gate.git import config
from gate.git.command import ANY_EXIT, Git
from gate.git.git_folder import git_dirs, operation_in_progress
from gate.git.repository import CLEAN_CHECKOUT_LOCK, Repository

_MAX_PATHS_COMPARED = 200
_PLAIN_CHECKOUT = ("-c", "core.sparseCheckout=false", "-c", "core.hooksPath=/dev/null", "-c", "core.fileMode=true")
# With some user settings, a rebase stashes, squashes, or moves other branches too.
_REBASE = ("rebase", "--quiet", "--no-autostash", "--no-autosquash", "--no-update-refs", "--no-fork-point")


def add_worktree(repo: Repository, folder: Path, branch: str, commit: str) -> None:
    try:
        Git(repo.root, "worktree", "add", "--quiet", "-b", branch, "--", str(folder), commit).wait()
    except GateError as error:
        if not (folder / ".git").exists():  # Git removes the worktree after any failure except the hook's
            raise
        hook = Git(folder, "rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout").text()
        message = f"The post-checkout hook failed in the new worktree, so {error.message}"
        raise GateError("GIT_ERROR", message, f"Fix {hook}", **error.details) from None


def remove_worktree_entry(repo: Repository, folder: Path) -> None:
    """Remove Git's record of a worktree whose folder is already gone."""
    Git(repo.root, "worktree", "remove", "--", str(folder)).wait()


def add_clean_checkout(repo: Repository, folder: Path, commit: str) -> None:
    options = ("-q", "-f", "-f", "--detach", "--lock", "--reason", CLEAN_CHECKOUT_LOCK)
    Git(repo.root, *_PLAIN_CHECKOUT, "worktree", "add", *options, str(folder), commit).wait()


def clean_checkout_entries(repo: Repository) -> dict[Path, Path]:
    """Map each clean checkout's root to its Git folder, without starting Git."""
    reason = CLEAN_CHECKOUT_LOCK.encode()
    return {root: folder for root, folder in git_dirs(repo).items() if read_start(folder / "locked").strip() == reason}


def is_linked_to(root: Path, git_dir: Path) -> bool:
    """Whether the .git file in `root` names this Git folder."""
    target = os.fsdecode(read_start(root / ".git")).removeprefix("gitdir: ").removesuffix("\n")
    return os.path.realpath(root / target) == os.path.realpath(git_dir)


def have_same_files(repo: Repository, one: str, other: str, paths: Sequence[str]) -> bool:
    """Whether `paths` (the first 200) are the same in two commits. False if either commit has been pruned."""
    if one == other or not paths:
        return True
    command = ("--literal-pathspecs", "diff-tree", "--quiet", "-r", one, other, "--", *paths[:_MAX_PATHS_COMPARED])
    return Git(repo.root, *command, ok=ANY_EXIT).wait() == 0


def reset_clean_checkout(repo: Repository, commit: str) -> None:
    """Check out `commit`, and discard every edit and untracked file. Never use it on a user's worktree."""
    Git(repo.root, *_PLAIN_CHECKOUT, "checkout", "-q", "-f", "--detach", commit, "--").wait()
    if (repo.root / ".gitmodules").exists():
        Git(repo.root, *_PLAIN_CHECKOUT, "submodule", "update", "-q", "-f", "--recursive").wait()
    Git(repo.root, "clean", "-q", "-ffd", *(f"--exclude={pattern}" for pattern in ALWAYS_IGNORED)).wait()


def disable_sparse_checkout(repo: Repository) -> None:
    if config.get(repo, "core.sparseCheckout", "bool") == "true":
        Git(repo.root, "sparse-checkout", "disable").wait()


def restore_files(repo: Repository, paths: Sequence[str]) -> None:
    """Overwrite these files with their staged content."""
    Git(repo.root, "checkout-index", "--force", "--", *paths).wait()


def rebase(repo: Repository, base: str, onto: str) -> list[str]:
    """Replay `base..HEAD` on `onto`. After a conflict, abort the rebase and return the conflicting paths."""
    settings = ("-c", "maintenance.auto=false", "-c", "submodule.recurse=false")
    command = Git(repo.root, *settings, *_REBASE, "--onto", onto, base, ok=ANY_EXIT)
    try:
        if command.wait():
            if conflicts := Git(repo.root, "diff-files", "-z", "--name-only", "--diff-filter=U").fields():
                return sorted(set(conflicts))
            raise GateError("GIT_ERROR", f"git rebase failed: {command.stderr()}", "Nothing changed.")
    finally:
        with contextlib.suppress(GateError):  # a rebase that timed out must be aborted too
            command.wait()  # an interrupt may have reached only this process
        if operation_in_progress(repo.git_dir):
            Git(repo.root, "rebase", "--abort").wait()
    if (repo.root / ".gitmodules").exists():  # a submodule left at its old commit would count as uncommitted work
        Git(repo.root, "submodule", "update", "--quiet", "--recursive", "--checkout", ok=ANY_EXIT).wait()
    return []
