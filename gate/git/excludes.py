"""Makes Git ignore files without an edit to any .gitignore. Callers hold the lock on the shared Git folder."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from gate.git import config
from gate.git.command import Git
from gate.git.repository import GATE_FOLDER, Repository
from gate.git.snapshots.listings import pattern_for


def exclude_everywhere(repo: Repository, paths: Iterable[str]) -> None:
    file = repo.common_dir / "info" / "exclude"
    present = file.read_bytes().splitlines() if file.exists() else []
    if missing := [pattern for pattern in map(_pattern, paths) if pattern not in present]:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as stream:
            stream.write(b"\n".join([b"", b"# Written by foremerge", *missing, b""]))


def exclude_here(repo: Repository, paths: Iterable[str], task_id: str) -> None:
    """Ignore exactly `paths` in this linked worktree only.

    info/exclude is shared, so it would also hide the originals from someone who wants to commit them. Per-worktree
    config needs a repository extension that older tools refuse. So the shared config includes a file for this
    worktree only, whose core.excludesFile is a copy of the user's with these paths added.

    That setting needs an absolute path, which breaks if the repository is moved. So a second copy, in the user's state
    folder, overrides the first. Git skips it if it is missing, as in a container.
    """
    folder, outside = repo.git_dir / GATE_FOLDER, _outside_folder(task_id)
    config.unset(repo, _include_key(repo.git_dir))  # to read the user's own setting
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    earlier = repo.root / (config.get(repo, "core.excludesFile", "path") or default)
    inherited = earlier.read_bytes() if earlier.is_file() else b""
    patterns = b"\n".join([inherited, *map(_pattern, paths), b""])
    _write_excludes(repo, folder, patterns)
    with contextlib.suppress(OSError):  # the home folder may be read-only
        _write_excludes(repo, outside, patterns)
        Git(repo.root, "config", "--file", str(folder / "config"), "include.path", str(outside / "config")).wait()
    config.set(repo, _include_key(repo.git_dir), str((folder / "config").relative_to(repo.common_dir)))


def stop_excluding(repo: Repository, git_dir: Path, task_id: str) -> None:
    """Undo `exclude_here`, for the worktree that has this Git folder."""
    config.unset(repo, _include_key(git_dir))  # --remove-section trips over a `]` in the name
    shutil.rmtree(_outside_folder(task_id), ignore_errors=True)


def _write_excludes(repo: Repository, folder: Path, patterns: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "exclude").write_bytes(patterns)
    Git(repo.root, "config", "--file", str(folder / "config"), "core.excludesFile", str(folder / "exclude")).wait()


def _outside_folder(task_id: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "foremerge", "excludes", task_id).absolute()


def _include_key(git_dir: Path) -> str:
    return f"includeIf.gitdir:./worktrees/{git_dir.name}.path"


def _pattern(path: str) -> bytes:
    return os.fsencode(pattern_for(path))
