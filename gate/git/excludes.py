"""Makes Git ignore files without an edit to any .gitignore. Callers hold the lock on the shared Git folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from gate.git import config
from gate.git.command import Git
from gate.git.listings import pattern_for
from gate.git.repository import GATE_FOLDER, Repository


def exclude_everywhere(repo: Repository, paths: Iterable[str]) -> None:
    file = repo.common_dir / "info" / "exclude"
    present = file.read_bytes().splitlines() if file.exists() else []
    if missing := [pattern for pattern in map(_pattern, paths) if pattern not in present]:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as stream:
            stream.write(b"\n".join([b"", b"# Written by foremerge", *missing, b""]))


def exclude_here(repo: Repository, paths: Iterable[str]) -> None:
    """Ignore `paths` in this linked worktree only.

    info/exclude is shared, so it would also hide the originals from someone who wants to commit them. Per-worktree
    config needs a repository extension that older tools refuse. So the shared config includes a file for this
    worktree only, whose core.excludesFile is a copy of the user's with these paths added.
    """
    folder = repo.git_dir / GATE_FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    earlier = repo.root / (config.get(repo, "core.excludesFile", "path") or default)
    inherited = earlier.read_bytes() if earlier.is_file() else b""
    (folder / "exclude").write_bytes(b"\n".join([inherited, *map(_pattern, paths), b""]))
    Git(repo.root, "config", "--file", str(folder / "config"), "core.excludesFile", str(folder / "exclude")).wait()
    config.set(repo, _include_key(repo.git_dir), str((folder / "config").relative_to(repo.common_dir)))


def stop_excluding(repo: Repository, git_dir: Path) -> None:
    """Undo `exclude_here`, for the worktree that has this Git folder."""
    config.unset(repo, _include_key(git_dir))  # --remove-section trips over a `]` in the name


def _include_key(git_dir: Path) -> str:
    return f"includeIf.gitdir:./worktrees/{git_dir.name}.path"


def _pattern(path: str) -> bytes:
    return os.fsencode(pattern_for(path))
