"""`list`: every worktree of the repository, whoever made it. It runs no check and fetches nothing."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from checks.diagnosis import diagnose
from checks.errors import GateError
from checks.registry import Registry
from gate.acceptance.evidence import Evidence
from gate.acceptance.rules import registry_at, rules_in_force
from gate.git.command import Git
from gate.git.first_proofs import prove_side_by_side, unproven
from gate.git.linked import commits_made, operation_under_way
from gate.git.merges import sandbox
from gate.git.snapshot import Snapshot
from gate.tasks.places import Place, all_places
from gate.tasks.records import is_busy
from gate.tasks.standing import Landed, Parent, find_parent, has_landed, is_on_record_as_landed
from gate.workspace import Workspace

_MAX_PATHS = 50
_LAST_VERIFICATION = "SELECT record FROM verifications WHERE worktree = ? AND finished ORDER BY seq DESC LIMIT 1"


@dataclass
class Verdict:
    id: str
    verdict: str
    reason: str | None
    commit: str
    at: str
    current: bool
    """It was about this very commit under today's registry, and nothing is uncommitted."""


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
    behind: int | None = None
    last_verification: Verdict | None = None
    conflicts: list[str] | None = None
    """The paths in which a merge with the parent would conflict. None where it would be clean."""
    landed: Landed | None = None


@dataclass
class Listing:
    worktrees: list[Line]


class _Known(NamedTuple):
    """What the ledger says of a worktree. It is read first, since its connection is for one thread."""

    place: Place
    parent: Parent
    on_record: bool
    verification: dict[str, Any] | None


def list_worktrees(workspace: Workspace) -> Listing:
    ledger, trunk, registry = workspace.ledger, workspace.trunk, None
    with contextlib.suppress(GateError):  # under a malformed one nothing is ready, and the rest can still be told
        registry = rules_in_force(workspace).registry
    parents = cache(lambda name: find_parent(workspace, name))
    known = []
    for place in all_places(workspace):
        parent = parents(place.task.parent if place.task else trunk.name)
        if place.worktree.branch == parent.name == trunk.name:
            parent = Parent(f"{trunk.remote}/{trunk.name}", [trunk.upstream_commit] if trunk.upstream_commit else [])
        last = (ledger.row(_LAST_VERIFICATION, place.root) or {}).get("record")
        if last and place.task and last["started_at"] < place.task.created_at:
            last = None  # it was of an earlier task with this name
        known.append(_Known(place, parent, is_on_record_as_landed(ledger, place.worktree.commit or ""), last))
    _read_new_worktrees(workspace, [each.place for each in known])
    with ThreadPoolExecutor(workspace.settings.jobs + 1) as pool:
        return Listing(list(pool.map(lambda each: _line(workspace, registry, each), known)))


def _read_new_worktrees(workspace: Workspace, places: list[Place]) -> None:
    present = [place for place in places if (place.root / ".git").exists()]
    repos = [workspace.repo._replace(root=place.root, git_dir=place.git_dir, bare=False) for place in present]
    if new := unproven(repos):
        workspace.progress.step("first look", "running", f"reading {len(new)} worktrees in full")
        prove_side_by_side(new, workspace.settings.jobs)
        workspace.progress.step("first look", "done")


def _line(workspace: Workspace, registry: Registry | None, known: _Known) -> Line:
    place, task = known.place, known.place.task
    path, commit, branch, _, lock = place.worktree
    running = task is not None and is_busy(workspace, task)
    line = Line(str(path), branch, commit, task.name if task else None, place.is_primary, lock is not None, running)
    line.operation = operation_under_way(place.git_dir)
    try:
        if commit and commit.strip("0") and (task or known.parent.tips):
            _measure(workspace, line, commit, known)
        _look_inside(place.enter(workspace), registry, line)
    except (GateError, OSError) as error:
        line.problem = error.message if isinstance(error, GateError) else f"{error.filename}: {error.strerror}"
    if last := known.verification:
        is_of_this = last["commit"] == commit and line.uncommitted == 0 and "uncommitted-changes" not in last["reasons"]
        current = is_of_this and _was_judged_by(workspace, last["trunk_commit"], registry)
        facts = last["id"], last["verdict"], last["reason"], last["commit"], last["started_at"]
        line.last_verification = Verdict(*facts, current)
    return line


def _look_inside(site: Workspace, registry: Registry | None, line: Line) -> None:
    snapshot = Snapshot(site.repo)
    checkout = site.checkout(snapshot.ignored)
    paths = sorted(Evidence(snapshot, checkout).uncommitted)
    line.uncommitted, line.uncommitted_paths = len(paths), paths[:_MAX_PATHS]
    findings = diagnose(checkout, registry, registry.checks.values(), os.environ).findings if registry else []
    line.ready = registry is not None and not any(finding.blocking for finding in findings)


def _measure(workspace: Workspace, line: Line, commit: str, known: _Known) -> None:
    parent, remember = known.parent, workspace.cache.remember
    line.parent, line.landed = parent.name, has_landed(workspace, commit, parent, on_record=known.on_record)
    if line.landed == "empty" and known.place.task and commit in commits_made(known.place.git_dir, "HEAD"):
        line.landed = "yes"  # by a fast-forward
    if not parent.tips:
        return
    tip = parent.tips[0]
    walk = ("rev-list", "--left-right", "--count", f"{commit}...{tip}", "--")
    counts = remember(("ahead-behind", commit, tip), lambda: Git(workspace.repo.root, *walk).text())
    line.ahead, line.behind = map(int, counts.split())
    if line.ahead and line.behind and line.landed != "yes":
        (line.conflicts,) = remember(("conflicts", commit, tip), lambda: [_conflicts(workspace, commit, tip)])


def _conflicts(workspace: Workspace, commit: str, tip: str) -> list[str] | None:
    """By the same merge that landing makes."""
    if workspace.repo.merge_base(commit, tip) is None:
        return []
    with sandbox(workspace.repo) as scratch:
        conflicts = scratch.merge(tip, commit).conflicts
    return conflicts and conflicts[:_MAX_PATHS]


def _was_judged_by(workspace: Workspace, trunk_commit: str, registry: Registry | None) -> bool:
    try:
        return trunk_commit == workspace.trunk.commit or registry_at(workspace, trunk_commit, "then") == registry
    except GateError:
        return False
