"""Where a task's own commits begin. Those beneath them are its parent's, even once the parent has dropped them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gate.git.command import Git
from gate.git.history import commits_between
from gate.git.remotes import tracking_ref
from gate.git.repository import Repository
from gate.git.worktrees import commits_made, commits_written
from gate.workspace import Workspace


class Origin(NamedTuple):
    parent: str
    start: str
    """The parent's commit that the task was made from, or last synced on."""
    git_dir: Path


def own_base(repo: Repository, start: str | None, commit: str, tips: Iterable[str]) -> str | None:
    """The last commit beneath `commit` that is the task's start or that one of `tips` has. None with no such commit."""
    base = start
    for tip in dict.fromkeys(tips):
        base = later(repo, base, repo.merge_base(commit, tip))
    return base


def known_tips(workspace: Workspace, branch: str) -> list[str]:
    """The local branch's, and the remote's as last fetched."""
    remote = workspace.trunk.remote
    refs = [f"refs/heads/{branch}", *([tracking_ref(remote, branch)] if remote else [])]
    return [tip for ref in refs if (tip := workspace.repo.resolve(ref))]


def later(repo: Repository, base: str | None, other: str | None) -> str | None:
    """Where neither grew from the other, `base` stands."""
    return other if other and (base in (None, other) or repo.is_ancestor(str(base), other)) else base


def own_start(repo: Repository, origin: Origin, commit: str) -> str | None:
    """The last commit beneath `commit` that the task was given.

    A rebase or a merge by hand moves it too, which only the parent's reflog shows once the parent has gone back.
    """
    start = repo.merge_base(commit, origin.start) if repo.resolve(origin.start) else None
    if start and start != origin.start:
        start = _past_copies(repo, origin, start, commit)
    fork = Git(repo.root, "merge-base", "--fork-point", f"refs/heads/{origin.parent}", commit, ok=(0, 1, 128)).text()
    if not (start and fork) or later(repo, start, fork) == start:
        return start
    # The parent may have had the task's own commits, by a fast-forward.
    return fork if set(commits_written(origin.git_dir)).isdisjoint(commits_between(repo, start, fork)) else start


def _past_copies(repo: Repository, origin: Origin, base: str, commit: str) -> str:
    """A plain `git rebase` replays the commits that the parent has dropped. The copies are no more the task's own."""
    dropped = set(_authorship(repo, origin.start, f"^{base}").values())
    made_here = commits_made(origin.git_dir, "HEAD")
    made = set(_authorship(repo, "--no-walk", *made_here).values() if made_here else ())
    for each, authorship in _authorship(repo, "--first-parent", "--reverse", commit, f"^{base}").items():
        if authorship in made:
            break
        if authorship in dropped:
            base = each
    return base


def _authorship(repo: Repository, *walk: str) -> dict[str, str]:
    """Each commit with what a rebase keeps of it, even through a conflict."""
    layout = ("--ignore-missing", "--no-commit-header", "--format=%H %at %ae %s")
    lines = Git(repo.root, "rev-list", *layout, *walk, "--").text().split("\n")
    return {commit: rest for commit, _, rest in (line.partition(" ") for line in lines if line)}
