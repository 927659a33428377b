"""`list`: every worktree of the repository, whoever made it. It runs no check and fetches nothing."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from checks.config.registry import Registry
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from gate.git.first_snapshots import snapshot_in_parallel, unproven
from gate.git.git_folder import commits_made, operation_in_progress
from gate.git.history import commits_between
from gate.ledger.intents import current_intent_id, find_intent
from gate.registry import active_registry, registry_at
from gate.reports.work_state import LastVerdict, work_state
from gate.tasks import merge_status
from gate.tasks.merge_status import Landed, Parent, destination_of, find_parent, has_landed
from gate.tasks.worktrees import TaskWorktree, all_worktrees, is_busy
from gate.verify.verdicts import Verification
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_MAX_PATHS = 50


@dataclass
class WorktreeVerdict(LastVerdict):
    current: bool
    """Whether it is about this commit under the active registry, and nothing is uncommitted."""


@dataclass
class WorktreeRow:
    worktree: str
    branch: str | None
    commit: str | None
    task: str | None
    primary: bool
    locked: bool
    agent_running: bool
    parent: str | None = None
    """The branch it is compared with: the task's parent, else the trunk. For the trunk, the remote's trunk."""
    problem: str | None = None
    """Why the other fields are unknown, such as a missing folder."""
    operation: str | None = None
    """A rebase, merge or similar operation in progress."""
    uncommitted: int | None = None
    uncommitted_paths: list[str] = field(default_factory=list)
    ready: bool | None = None
    ahead: int | None = None
    """The number of its own commits that have not landed."""
    behind: int | None = None
    last_verification: WorktreeVerdict | None = None
    conflicts: list[str] | None = None
    """The paths that would conflict in a merge with the parent. None if the merge is clean."""
    landed: Landed | None = None


@dataclass
class WorktreeList:
    worktrees: list[WorktreeRow]


class _Lookup(NamedTuple):
    """What is looked up serially, before the worktrees are examined in parallel."""

    tree: TaskWorktree
    parent: Parent
    landing_tip: str | None
    verification: Verification | None


def list_worktrees(workspace: Workspace) -> WorktreeList:
    ledger, trunk, registry = workspace.ledger, workspace.trunk, None
    with contextlib.suppress(GateError):  # with a malformed registry, only `ready` is affected
        registry = active_registry(workspace).registry
    parents = cache(lambda name: find_parent(workspace, name))
    destinations = cache(lambda name: destination_of(workspace, parents(name))[1] if parents(name).tips else None)
    known = []
    for tree in all_worktrees(workspace):
        parent = parents(tree.task.parent if tree.task else trunk.name)
        tip = destinations(parent.name)
        if tree.worktree.branch == parent.name == trunk.name:
            tip = trunk.upstream_commit
            parent = Parent(f"{trunk.remote}/{trunk.name}", [tip] if tip else [])
        intent_id = current_intent_id(ledger, tree.root, tree.worktree.branch)
        intent = find_intent(ledger, intent_id) if intent_id else None
        state = work_state(ledger, intent, str(tree.root), since=tree.task.created_at if tree.task else "")
        known.append(_Lookup(tree, parent, tip, state.verification))
    present = [each.tree for each in known if (each.tree.root / ".git").exists()]
    repos = [workspace.repo._replace(root=tree.root, git_dir=tree.git_dir, bare=False) for tree in present]
    if new := unproven(repos):
        workspace.progress.step("first look", "running", f"reading {len(new)} worktrees in full")
        snapshot_in_parallel(new, workspace.settings.jobs)
        workspace.progress.step("first look", "done")
    with ThreadPoolExecutor(workspace.settings.jobs + 1) as pool:
        return WorktreeList(list(pool.map(lambda each: _line(workspace, registry, each), known)))


def _line(workspace: Workspace, registry: Registry | None, known: _Lookup) -> WorktreeRow:
    tree, task = known.tree, known.tree.task
    path, commit, branch, _, lock, _ = tree.worktree
    running = task is not None and is_busy(workspace, task)
    line = WorktreeRow(
        str(path), branch, commit, task.name if task else None, tree.is_primary, lock is not None, running
    )
    line.operation = operation_in_progress(tree.git_dir)
    try:
        if commit and commit.strip("0") and (task or known.parent.tips):
            with workspace.for_another_thread() as own:
                _measure(own, line, commit, known)
        state = WorktreeState(tree.enter(workspace))
        checkout, paths = state.checkout, sorted(state.uncommitted)
        line.uncommitted, line.uncommitted_paths = len(paths), paths[:_MAX_PATHS]
        findings = diagnose(checkout, registry, registry.checks.values(), os.environ).findings if registry else []
        line.ready = registry is not None and not any(finding.blocking for finding in findings)
    except (GateError, OSError) as error:
        line.problem = error.message if isinstance(error, GateError) else f"{error.filename}: {error.strerror}"
    if last := known.verification:
        same_content = last.commit == commit and line.uncommitted == 0 and "uncommitted-changes" not in last.reasons
        current = same_content and _has_same_registry(workspace, last.trunk_commit, registry)
        line.last_verification = WorktreeVerdict(**vars(LastVerdict.of(last)), current=current)
    return line


def _measure(workspace: Workspace, line: WorktreeRow, commit: str, known: _Lookup) -> None:
    parent, origin, tip = known.parent, known.tree.origin, known.landing_tip
    line.parent, line.landed = parent.name, has_landed(workspace, origin, commit, parent)
    if line.landed == "empty" and known.tree.task and commit in commits_made(known.tree.git_dir, "HEAD"):
        line.landed = "yes"  # by a fast-forward
    if tip is None:
        return
    base = merge_status.base_of_unlanded(workspace, origin, commit, parent, tip)
    line.ahead, line.behind = _count(workspace, commit, base or tip, tip), _count(workspace, parent.tips[0], commit)
    if line.ahead and line.landed != "yes":
        conflicts = merge_status.conflicts_of(workspace, base, commit, tip) if base else []
        line.conflicts = conflicts and conflicts[:_MAX_PATHS]


def _count(workspace: Workspace, commit: str, *floors: str) -> int:
    if commit in floors:
        return 0
    key = ("commit count", commit, floors)
    return workspace.cache.remember(key, lambda: len(commits_between(workspace.repo, floors[0], commit, *floors[1:])))


def _has_same_registry(workspace: Workspace, trunk_commit: str, registry: Registry | None) -> bool:
    try:
        return trunk_commit == workspace.trunk.commit or registry_at(workspace, trunk_commit, "then") == registry
    except GateError:
        return False
