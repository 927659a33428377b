"""Compares each worktree's commit with its parent branch. It reads no working file, and caches by commit."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from checks.errors import GateError
from gate.git.git_folder import commits_made
from gate.git.history import commits_between
from gate.git.ref_cache import RefCache
from gate.ledger.changesets import landed_changeset_of
from gate.tasks.worktrees import TaskWorktree
from gate.workspace import Workspace

if TYPE_CHECKING:  # otherwise imported only on a cache miss, to keep `status` quick
    from gate.tasks.merge_status import Landed


class Position(NamedTuple):
    parent: str | None = None
    landed: "Landed | None" = None
    base: str | None = None
    """Where its unlanded commits start."""
    ahead: int | None = None
    behind: int | None = None
    conflicts: list[str] | None = None
    tip: str | None = None
    """The commit that it would be merged into."""
    problem: str | None = None

    @property
    def has_unlanded_commits(self) -> bool:
        return self.landed in ("no", "unknown") and self.ahead != 0


class _Comparison(NamedTuple):
    tree: TaskWorktree
    parent: str
    tips: list[str]
    landing_tip: str | None


def find_positions(workspace: Workspace, trees: list[TaskWorktree], refs: RefCache) -> list[Position]:
    """Return each worktree's position. Those that are not cached are measured in parallel."""
    trunk = workspace.trunk

    @cache
    def tips_of(name: str) -> tuple[list[str], str | None]:
        return refs.remember(("tips", name), lambda: _find_tips(workspace, name))

    def comparison_of(tree: TaskWorktree) -> _Comparison:
        name = tree.task.parent if tree.task else trunk.name
        if tree.worktree.branch == name == trunk.name:
            tip = trunk.upstream_commit
            return _Comparison(tree, f"{trunk.remote}/{name}", [tip] if tip else [], tip)
        return _Comparison(tree, name, *tips_of(name))

    def key_of(comparison: _Comparison) -> object:
        commit = comparison.tree.worktree.commit
        recorded = landed_changeset_of(workspace.ledger, commit) if commit else None
        return "position", commit, comparison.tree.origin, comparison[1:], trunk.commit, recorded and recorded.id

    def measure(comparison: _Comparison, key: object) -> Position:
        try:
            with workspace.for_another_thread() as own:
                position = _measure(own, comparison)
        except GateError as error:
            return Position(problem=error.message)
        workspace.cache.put(key, tuple(position))
        return position

    comparisons = dict(enumerate(map(comparison_of, trees)))
    keys = {number: key_of(comparison) for number, comparison in comparisons.items()}
    found = {number: Position(*stored) for number, key in keys.items() if (stored := workspace.cache.get(key))}
    if missing := [number for number in comparisons if number not in found]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(workspace.settings.jobs + 1) as pool:
            measured = pool.map(lambda number: measure(comparisons[number], keys[number]), missing)
            found.update(zip(missing, measured, strict=True))
    return [found[number] for number in comparisons]


def _find_tips(workspace: Workspace, name: str) -> tuple[list[str], str | None]:
    """Return a parent branch's tips, and the commit that work would be merged into."""
    from gate.tasks.merge_status import destination_of, find_parent

    parent = find_parent(workspace, name)
    return parent.tips, destination_of(workspace, parent)[1] if parent.tips else None


def _measure(workspace: Workspace, comparison: _Comparison) -> Position:
    from gate.landing.routes import landing_mode
    from gate.tasks import merge_status

    tree, name, tips, tip = comparison
    parent = merge_status.Parent(name, tips)
    commit = tree.worktree.commit
    if not (commit and commit.strip("0") and (tree.task or parent.tips)):
        return Position()
    landed = merge_status.has_landed(workspace, tree.origin, commit, parent)
    if landed == "empty" and tree.task and commit in commits_made(tree.git_dir, "HEAD"):
        landed = "yes"  # by a fast-forward
    if tip is None:
        return Position(parent.name, landed)
    base = merge_status.base_of_unlanded(workspace, tree.origin, commit, parent, tip)
    ahead, behind = _count(workspace, commit, base or tip, tip), _count(workspace, parent.tips[0], commit)
    conflicts = None
    if landed == "yes":  # its commits may be copies of those that landed
        ahead = 0
    if ahead:
        conflicts = merge_status.conflicts_of(workspace, base, commit, tip) if base else []
        if conflicts is None and landing_mode(workspace) == "pull-request":
            route, _ = merge_status.destination_of(workspace, parent)
            conflicts = merge_status.conflicts_on_host(workspace, commit, tip) if route.remote else None
    return Position(parent.name, landed, base, ahead, behind, conflicts, tip)


def _count(workspace: Workspace, commit: str, *floors: str) -> int:
    return 0 if commit in floors else len(commits_between(workspace.repo, floors[0], commit, *floors[1:]))
