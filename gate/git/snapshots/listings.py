"""Lists a checkout's tracked, untracked and ignored files, and describes the checkout for `checks`."""

import re
from collections.abc import Iterable
from pathlib import Path

from checks.cache import Cache
from checks.files.checkout import Checkout, TrackedPaths
from checks.files.kinds import ALWAYS_IGNORED
from gate.git.command import Git
from gate.git.repository import Repository
from gate.git.snapshots.queries import CheckoutQueries
from gate.git.snapshots.stat_index import on_index

_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={pattern}" for pattern in ALWAYS_IGNORED))


def start_untracked(repo: Repository, index: Path) -> Git:
    """Start listing untracked files. A nested repository is one entry, with a trailing slash."""
    return on_index(repo, index, *_OTHERS)


def start_ignored(repo: Repository, index: Path) -> Git:
    return on_index(repo, index, *_OTHERS, "--ignored", "--directory")


def outermost(paths: Iterable[str]) -> tuple[str, ...]:
    """Drop the paths inside a listed folder. Git lists both if a folder contains only ignored files."""
    kept: list[str] = []
    for path in sorted(paths):
        if not (kept and kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return tuple(kept)


def describe(
    repo: Repository, cache: Cache, ignored: tuple[str, ...] | None = None, paths_index: Path | None = None
) -> Checkout:
    """Build the `Checkout` for `checks`. Pass the last two from a snapshot to avoid listing paths again."""
    repo.require_worktree()
    listing = start_ignored(repo, repo.git_dir / "index") if ignored is None else None
    worktrees = repo.worktrees()
    others = tuple(worktree.path for worktree in worktrees if worktree.path != repo.root and not worktree.bare)
    found = outermost(listing.fields()) if listing else ignored or ()
    queries = CheckoutQueries(repo.root, repo.git_dir, paths_index)
    return Checkout(
        root=repo.root,
        primary=None if worktrees[0].bare else worktrees[0].path,
        others=others,
        tracked=TrackedPaths(queries.list_paths),
        ignored=tuple(path for path in found if not path.endswith("/") or repo.root / path not in others),
        cache=cache,
        state=repo.state,
        git=queries,
    )


def matching(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """Return the paths that match these gitignore patterns."""
    paths, patterns = list(paths), list(patterns)
    if not paths or not patterns:
        return []
    from pathspec import GitIgnoreSpec

    return list(filter(GitIgnoreSpec.from_lines(patterns).match_file, paths))


def hidden_from_status(repo: Repository, paths: list[str]) -> list[str]:
    """Return the `paths` that the user's `git status` does not show."""
    listing = Git(repo.root, "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--", *paths)
    shown = [line[3:] for line in listing.fields()]
    return [path for path in paths if not any(f"{path}/".startswith(entry.rstrip("/") + "/") for entry in shown)]


def pattern_for(path: str) -> str:
    """Return the gitignore pattern for exactly this path. A line break cannot be escaped, so it becomes `?`."""
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[ ]", r"\\\g<0>", path))


def list_files(repo: Repository, *options: str) -> list[str]:
    return Git(repo.root, "ls-files", "-z", *options).fields()


def is_dirty(root: Path) -> bool:
    return bool(Git(root, "status", "--porcelain", "--untracked-files=all").output())
