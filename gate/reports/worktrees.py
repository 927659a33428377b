"""`list`: every worktree of the repository, whoever made it. It runs no check and fetches nothing."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from checks.config.registry import Registry
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from checks.findings import NOT_IN_JSON
from gate.git.git_folder import operation_in_progress
from gate.git.snapshots.first_snapshots import snapshot_in_parallel, unproven
from gate.git.trunk import find_trunk
from gate.registry import active_registry
from gate.reports.conditions import Condition
from gate.reports.overview import Item, Overview
from gate.reports.positions import Position
from gate.reports.work_state import LastVerdict
from gate.tasks.merge_status import Landed
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_MAX_PATHS = 50
_MAX_WITHOUT_WORKTREE = 12


@dataclass
class WorktreeVerdict(LastVerdict):
    current: bool
    """Whether it is about this commit under the active registry, and nothing is uncommitted."""
    is_stale: bool = field(default=False, metadata=NOT_IN_JSON)
    """Whether the commit or the registry has changed since, or the worktree has become dirty or clean."""


@dataclass
class WorktreeRow:
    worktree: str
    branch: str | None
    commit: str | None
    task: str | None
    primary: bool
    locked: bool
    agent_running: bool
    condition: Condition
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
    uncompared_pairs: int
    """Pairs of branches that change a common file, and that a later call will try to merge."""
    without_worktree: list[Condition]
    """The most urgent work that needs a person, and has no row."""


def list_worktrees(workspace: Workspace) -> WorktreeList:
    registry = None
    find_trunk(workspace.repo)  # raises if there is none, since most columns would be empty
    with contextlib.suppress(GateError):  # with a malformed registry, only `ready` is affected
        registry = active_registry(workspace).registry
    overview = Overview(workspace)
    present = [item.tree for item in overview.worktrees if item.tree and (item.tree.root / ".git").exists()]
    if new := unproven([tree.repository(workspace) for tree in present]):
        workspace.progress.step("first scan", "running", f"reading {len(new)} worktrees in full")
        snapshot_in_parallel(new, workspace.settings.jobs)
        workspace.progress.step("first scan", "done")
    with ThreadPoolExecutor(workspace.settings.jobs + 1) as pool:
        rows = list(pool.map(partial(_line, workspace, registry), overview.worktrees, overview.positions))
    others = overview.needing_person_without_worktree(_MAX_WITHOUT_WORKTREE)
    return WorktreeList(rows, overview.uncompared_pairs, [item.condition for item in others])


def _line(workspace: Workspace, registry: Registry | None, item: Item, position: Position) -> WorktreeRow:
    tree, facts = item.tree, item.facts
    assert tree
    line = WorktreeRow(
        worktree=str(tree.root),
        branch=item.branch,
        commit=facts.commit,
        task=tree.task.name if tree.task else None,
        primary=tree.is_primary,
        locked=tree.worktree.locked is not None,
        agent_running=facts.agent_running,
        condition=item.condition,
        parent=position.parent,
        problem=position.problem,
        operation=operation_in_progress(tree.git_dir),
        ahead=position.ahead,
        behind=position.behind,
        conflicts=position.conflicts,
        landed=position.landed,
    )
    try:
        state = WorktreeState(tree.enter(workspace))
        checkout, paths = state.checkout, sorted(state.uncommitted)
        line.uncommitted, line.uncommitted_paths = len(paths), paths[:_MAX_PATHS]
        findings = diagnose(checkout, registry, registry.checks.values(), os.environ).findings if registry else []
        line.ready = registry is not None and not any(finding.blocking for finding in findings)
    except (GateError, OSError) as error:
        line.problem = error.message if isinstance(error, GateError) else f"{error.filename}: {error.strerror}"
    if last := facts.recorded.verification:
        was_dirty = "uncommitted-changes" in last.reasons
        current = not facts.is_stale and line.uncommitted == 0 and not was_dirty
        is_stale = facts.is_stale or (line.uncommitted is not None and was_dirty != bool(line.uncommitted))
        line.last_verification = WorktreeVerdict(**vars(LastVerdict.of(last)), current=current, is_stale=is_stale)
    return line
