"""Find the base of a piece of work: the newest ancestor commit that is not part of the work."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gate.git.commits import rebase_identities
from gate.git.git_folder import commits_made, commits_written
from gate.git.history import commits_between, fork_point, reflog_fork_point
from gate.git.refs import tracking_ref
from gate.git.repository import Head, Repository
from gate.ledger.changesets import Changeset
from gate.ledger.tasks import task_at
from gate.registry import landing_remote
from gate.workspace import Workspace


class Origin(NamedTuple):
    """Where a task's worktree came from."""

    parent: str
    start: str
    """The parent's commit that the task was created from, or last synced on."""
    git_dir: Path


def find_base(
    workspace: Workspace, commit: str, tips: Sequence[str], start: str | None = None, *, even_if_merged: bool = False
) -> str | None:
    """Return the newest of `start` and the merge bases of `commit` with `tips`. None if there is none.

    A commit that a tip has merged is its own base. With `even_if_merged`, the merge base before that merge is used.
    """
    repo, tips = workspace.repo, tuple(dict.fromkeys(tips))

    def find() -> str | None:
        base = start
        for tip in tips:
            fork = fork_point(repo, commit, tip) if even_if_merged else workspace.merge_base(commit, tip)
            base = _newer(repo, base, fork)
        return base

    return workspace.cache.remember(("base", commit, tips, start, even_if_merged), find)


def base_of_head(workspace: Workspace, head: Head, target: str | None) -> str | None:
    """Return the base of this worktree's work. With no `target`, it is for its task's parent, or else the trunk."""
    repo, trunk = workspace.repo, workspace.trunk
    task = task_at(workspace.ledger, repo.root, head.branch)
    if target := target or (task.parent if task else None):
        start = task_start(workspace, Origin(target, task.start, repo.git_dir), head.commit) if task else None
        return find_base(workspace, head.commit, known_tips(workspace, target) or [trunk.commit], start)
    if head.branch == trunk.name:  # its work is what has not been pushed
        return find_base(workspace, head.commit, [trunk.upstream_commit or head.commit])
    return find_base(workspace, head.commit, [trunk.commit, *known_tips(workspace, trunk.name)])


def known_tips(workspace: Workspace, branch: str) -> list[str]:
    """Return the branch's local tip, then its tips on the landing remote and the trunk's remote as last fetched."""
    remotes = dict.fromkeys([landing_remote(workspace), workspace.trunk.remote])
    refs = [f"refs/heads/{branch}", *(tracking_ref(remote, branch) for remote in remotes if remote)]
    return list(dict.fromkeys(tip for ref in refs if (tip := workspace.repo.ref_tip(ref))))


def task_start(workspace: Workspace, origin: Origin | None, commit: str) -> str | None:
    """Return the newest ancestor of `commit` that the task was given. None if the worktree is not a task's.

    It stays the parent's commit even after the parent drops it. A manual rebase or merge moves it, which only the
    parent's reflog shows once the parent has been reset.
    """
    if origin is None:
        return None
    repo = workspace.repo

    def find() -> str | None:
        start = repo.merge_base(commit, origin.start) if repo.resolve(origin.start) else None
        if start and start != origin.start:
            start = _skip_replayed(repo, origin, start, commit)
        fork = reflog_fork_point(repo, origin.parent, commit)
        if not (start and fork) or _newer(repo, start, fork) == start:
            return start
        # The parent may have had the task's own commits, through a fast-forward.
        return fork if set(commits_written(origin.git_dir)).isdisjoint(commits_between(repo, start, fork)) else start

    return workspace.cache.remember(("task start", origin.parent, origin.start, commit), find)


def _newer(repo: Repository, base: str | None, other: str | None) -> str | None:
    """Return the descendant of the two, or `base` if neither descends from the other."""
    return other if other and (base is None or repo.is_ancestor(base, other)) else base


def _skip_replayed(repo: Repository, origin: Origin, base: str, commit: str) -> str:
    """Move `base` past the copies that a plain `git rebase` makes of commits that the parent has dropped."""
    dropped = set(rebase_identities(repo, origin.start, f"^{base}").values())
    made_here = commits_made(origin.git_dir, "HEAD")
    made = set(rebase_identities(repo, "--no-walk", *made_here).values() if made_here else ())
    for each, identity in rebase_identities(repo, "--first-parent", "--reverse", commit, f"^{base}").items():
        if identity in made:
            break
        if identity in dropped:
            base = each
    return base


def commits_of(workspace: Workspace, changeset: Changeset) -> list[str]:
    """Return the changeset's own commits, each before its parents. Empty if it has no base."""
    base, commit = changeset.base_ref, changeset.git_ref
    if not base:
        return []
    return workspace.cache.remember(("commits", base, commit), lambda: commits_between(workspace.repo, base, commit))
