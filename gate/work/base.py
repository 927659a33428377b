"""Where a task's own commits begin. Those beneath them are its parent's, even once the parent has dropped them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gate.git.commits import rebase_identities
from gate.git.history import commits_between, reflog_fork_point
from gate.git.refs import tracking_ref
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
    fork = reflog_fork_point(repo, origin.parent, commit)
    if not (start and fork) or later(repo, start, fork) == start:
        return start
    # The parent may have had the task's own commits, by a fast-forward.
    return fork if set(commits_written(origin.git_dir)).isdisjoint(commits_between(repo, start, fork)) else start


def _past_copies(repo: Repository, origin: Origin, base: str, commit: str) -> str:
    """A plain `git rebase` replays the commits that the parent has dropped. The copies are no more the task's own."""
    dropped = set(rebase_identities(repo, origin.start, f"^{base}").values())
    made_here = commits_made(origin.git_dir, "HEAD")
    made = set(rebase_identities(repo, "--no-walk", *made_here).values() if made_here else ())
    for each, authorship in rebase_identities(repo, "--first-parent", "--reverse", commit, f"^{base}").items():
        if authorship in made:
            break
        if authorship in dropped:
            base = each
    return base
