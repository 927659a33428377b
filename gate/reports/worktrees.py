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
from gate.git.history import commits_between
from gate.git.worktrees import commits_made, operation_in_progress
from gate.ledger.intents import current_intent_id, find_intent
from gate.registry import active_registry, registry_at
from gate.reports.work_state import LastVerdict, work_state
from gate.tasks.merge_status import (
    Landed,
    Parent,
    base_of_unlanded,
    conflicts_of,
    destination_of,
    find_parent,
    has_landed,
)
from gate.tasks.records import is_busy
from gate.tasks.worktrees import TaskWorktree, all_worktrees
from gate.verify.verdicts import Verification
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_MAX_PATHS = 50


@dataclass
class Verdict(LastVerdict):
    current: bool
    """Whether it is about this commit under the active registry, and nothing is uncommitted."""


@dataclass
class Line:
    worktree: str
    branch: str | None
    commit: str | None
    task: str | None
    primary: bool
    locked: bool
    agent_running: bool
    parent: str | None = None
    """What it is measured against: its task's parent, else the trunk. For the trunk itself, the remote's."""
    problem: str | None = None
    """Why the rest is not known, such as a folder that is gone."""
    operation: str | None = None
    """A rebase, merge or the like that is under way."""
    uncommitted: int | None = None
    uncommitted_paths: list[str] = field(default_factory=list)
    ready: bool | None = None
    ahead: int | None = None
    """Its own commits that have yet to land."""
    behind: int | None = None
    last_verification: Verdict | None = None
    conflicts: list[str] | None = None
    """The paths in which a merge with the parent would conflict. None where it would be clean."""
    landed: Landed | None = None


@dataclass
class Listing:
    worktrees: list[Line]


class _Known(NamedTuple):
    """What is looked up once, before the worktrees are examined side by side."""

    place: TaskWorktree
    parent: Parent
    merged_into: str | None
    """The tip that a landing would start from."""
    verification: Verification | None


def list_worktrees(workspace: Workspace) -> Listing:
    ledger, trunk, registry = workspace.ledger, workspace.trunk, None
    with contextlib.suppress(GateError):  # under a malformed one nothing is ready, and the rest can still be told
        registry = active_registry(workspace).registry
    parents = cache(lambda name: find_parent(workspace, name))
    destinations = cache(lambda name: destination_of(workspace, parents(name))[1] if parents(name).tips else None)
    known = []
    for place in all_worktrees(workspace):
        parent = parents(place.task.parent if place.task else trunk.name)
        tip = destinations(parent.name)
        if place.worktree.branch == parent.name == trunk.name:
            tip = trunk.upstream_commit
            parent = Parent(f"{trunk.remote}/{trunk.name}", [tip] if tip else [])
        intent_id = current_intent_id(ledger, place.root, place.worktree.branch)
        intent = find_intent(ledger, intent_id) if intent_id else None
        state = work_state(ledger, intent, str(place.root), since=place.task.created_at if place.task else "")
        known.append(_Known(place, parent, tip, state.verification))
    _read_new_worktrees(workspace, [each.place for each in known])
    with ThreadPoolExecutor(workspace.settings.jobs + 1) as pool:
        return Listing(list(pool.map(lambda each: _line(workspace, registry, each), known)))


def _read_new_worktrees(workspace: Workspace, places: list[TaskWorktree]) -> None:
    present = [place for place in places if (place.root / ".git").exists()]
    repos = [workspace.repo._replace(root=place.root, git_dir=place.git_dir, bare=False) for place in present]
    if new := unproven(repos):
        workspace.progress.step("first look", "running", f"reading {len(new)} worktrees in full")
        snapshot_in_parallel(new, workspace.settings.jobs)
        workspace.progress.step("first look", "done")


def _line(workspace: Workspace, registry: Registry | None, known: _Known) -> Line:
    place, task = known.place, known.place.task
    path, commit, branch, _, lock, _ = place.worktree
    running = task is not None and is_busy(workspace, task)
    line = Line(str(path), branch, commit, task.name if task else None, place.is_primary, lock is not None, running)
    line.operation = operation_in_progress(place.git_dir)
    try:
        if commit and commit.strip("0") and (task or known.parent.tips):
            with workspace.for_another_thread() as own:
                _measure(own, line, commit, known)
        _look_inside(place.enter(workspace), registry, line)
    except (GateError, OSError) as error:
        line.problem = error.message if isinstance(error, GateError) else f"{error.filename}: {error.strerror}"
    if last := known.verification:
        is_of_this = last.commit == commit and line.uncommitted == 0 and "uncommitted-changes" not in last.reasons
        current = is_of_this and _was_judged_by(workspace, last.trunk_commit, registry)
        line.last_verification = Verdict(**vars(LastVerdict.of(last)), current=current)
    return line


def _look_inside(workspace: Workspace, registry: Registry | None, line: Line) -> None:
    state = WorktreeState(workspace)
    checkout, paths = state.checkout, sorted(state.uncommitted)
    line.uncommitted, line.uncommitted_paths = len(paths), paths[:_MAX_PATHS]
    findings = diagnose(checkout, registry, registry.checks.values(), os.environ).findings if registry else []
    line.ready = registry is not None and not any(finding.blocking for finding in findings)


def _measure(workspace: Workspace, line: Line, commit: str, known: _Known) -> None:
    parent, origin, tip = known.parent, known.place.origin, known.merged_into
    line.parent, line.landed = parent.name, has_landed(workspace, origin, commit, parent)
    if line.landed == "empty" and known.place.task and commit in commits_made(known.place.git_dir, "HEAD"):
        line.landed = "yes"  # by a fast-forward
    if tip is None:
        return
    base = base_of_unlanded(workspace, origin, commit, parent, tip)
    line.ahead, line.behind = _count(workspace, commit, base or tip, tip), _count(workspace, parent.tips[0], commit)
    if line.ahead and line.landed != "yes":
        conflicts = conflicts_of(workspace, base, commit, tip) if base else []
        line.conflicts = conflicts and conflicts[:_MAX_PATHS]


def _count(workspace: Workspace, commit: str, *floors: str) -> int:
    if commit in floors:
        return 0
    key = ("commit count", commit, floors)
    return workspace.cache.remember(key, lambda: len(commits_between(workspace.repo, floors[0], commit, *floors[1:])))


def _was_judged_by(workspace: Workspace, trunk_commit: str, registry: Registry | None) -> bool:
    try:
        return trunk_commit == workspace.trunk.commit or registry_at(workspace, trunk_commit, "then") == registry
    except GateError:
        return False
