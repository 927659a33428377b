"""Makes the temporary clone in which `init` tries a project's checks."""

import shutil
from pathlib import Path

from gate.git.command import Git
from gate.git.repository import Repository
from gate.git.snapshots.listings import list_files, start_untracked

_UNATTENDED = ("-c", "user.name=foremerge", "-c", "user.email=foremerge@invalid", "-c", "core.hooksPath=/dev/null")


def clone_with_working_files(repo: Repository, destination: Path) -> None:
    """Clone `repo`, and commit in the clone every file of its worktree that is not ignored.

    The history is included because build tools read version numbers from it.
    """
    Git(repo.root, "clone", "-q", "--shared", "--no-checkout", "--template=", ".", str(destination)).wait()
    untracked = start_untracked(repo, repo.git_dir / "index").fields()
    for name in (*list_files(repo, "--recurse-submodules"), *untracked):
        source = repo.root / name
        if source.is_symlink() or source.is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, destination / name, follow_symlinks=False)
    Git(destination, "add", "--all", "--force").wait()
    Git(destination, *_UNATTENDED, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Scratch copy").wait()
