"""Makes Git ignore files without an edit to any .gitignore. Callers hold the lock on the shared Git folder."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from gate.git.command import Git
from gate.git.listings import pattern_for
from gate.git.repository import ANY_EXIT, GATE_FOLDER, Repository

_CONFIG_ATTEMPTS = 10


def exclude_everywhere(repo: Repository, paths: Iterable[str]) -> None:
    file = repo.common_dir / "info" / "exclude"
    present = file.read_bytes().splitlines() if file.exists() else []
    if missing := [pattern for pattern in map(_pattern, paths) if pattern not in present]:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as rules:
            rules.write(b"\n".join([b"", b"# Written by foremerge task", *missing, b""]))


def exclude_here(repo: Repository, paths: Iterable[str]) -> None:
    """In this linked worktree alone.

    info/exclude is shared, and would hide the originals from whoever means to commit them. A worktree's own config
    needs a repository extension, which older tools refuse. So the shared config includes a file for this worktree
    only, whose core.excludesFile carries on the user's own.
    """
    folder = repo.git_dir / GATE_FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    earlier = repo.root / (Git(repo.root, "config", "--type=path", "core.excludesFile", ok=(0, 1)).text() or default)
    inherited = earlier.read_bytes() if earlier.is_file() else b""
    (folder / "exclude").write_bytes(b"\n".join([inherited, *map(_pattern, paths), b""]))
    Git(repo.root, "config", "--file", str(folder / "config"), "core.excludesFile", str(folder / "exclude")).wait()
    _configure(repo, _include_key(repo.git_dir), str((folder / "config").relative_to(repo.common_dir)))


def stop_excluding(repo: Repository, git_dir: Path) -> None:
    """Undo `exclude_here`, for the worktree that has this Git folder."""
    _configure(repo, "--unset-all", _include_key(git_dir))  # --remove-section trips over a `]` in the name


def drop_section(repo: Repository, section: str) -> None:
    """From the shared config, if it is there."""
    _configure(repo, "--remove-section", section)


def _include_key(git_dir: Path) -> str:
    return f"includeIf.gitdir:./worktrees/{git_dir.name}.path"


def _configure(repo: Repository, *args: str) -> None:
    """Git does not wait for the config's lock, which an agent's `git push -u` may hold for a moment."""
    for attempt in range(_CONFIG_ATTEMPTS):
        time.sleep(0.02 * attempt)
        if "could not lock" not in Git(repo.root, "config", "--local", *args, ok=ANY_EXIT).stderr():
            return


def _pattern(path: str) -> bytes:
    return os.fsencode(pattern_for(path))
