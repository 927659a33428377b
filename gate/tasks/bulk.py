"""`merge --all` and `sync --all`. One task's failure does not stop the others."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from typing import Generic, TypeVar

from checks.errors import GateError
from gate.accept.accept import NothingToAccept, accept
from gate.accept.policy import Overrides
from gate.landing.land import land
from gate.landing.live_agents import require_no_other_agent
from gate.landing.outcomes import was_dropped_by_target
from gate.landing.selection import Request
from gate.ledger.changesets import Changeset
from gate.ledger.tasks import Task
from gate.tasks import merge
from gate.tasks.merge_status import find_parent, has_landed
from gate.tasks.refusals import remember_refusal
from gate.tasks.sync import Synced, sync
from gate.tasks.worktrees import TaskWorktree, all_worktrees, lock_unless_own_agent, primary_workspace
from gate.work.changesets import preview_changeset
from gate.workspace import Workspace

T = TypeVar("T")


@dataclass
class PassedOver:
    task: str
    message: str
    code: str | None = None
    """The error's code, if the task was refused."""
    hint: str | None = None


@dataclass
class Bulk(Generic[T]):
    results: list[T] = field(default_factory=list)
    skipped: list[PassedOver] = field(default_factory=list)
    """The tasks that are in use or have nothing to do. They are no failure."""
    refused: list[PassedOver] = field(default_factory=list)

    def add_error(self, task: Task, error: GateError) -> None:
        if "busy" in error.details:
            self.skipped.append(PassedOver(task.name, "an agent or another command is running in it"))
        else:
            self.refused.append(PassedOver(task.name, error.message, error.code, error.hint))


def sync_all(workspace: Workspace) -> Bulk[Synced]:
    """Sync every task whose work has not landed, each after the task that it targets."""
    primary, outcome = primary_workspace(workspace), Bulk[Synced]()
    for task, tree in _tasks(primary, parents_first=True):
        commit = tree.worktree.commit
        try:
            if commit and has_landed(primary, tree.origin, commit, find_parent(primary, task.parent)) == "yes":
                outcome.skipped.append(PassedOver(task.name, "its work has landed"))
            else:
                outcome.results.append(sync(primary, task.name))
        except GateError as error:
            outcome.add_error(task, error)
    return outcome


def merge_all(workspace: Workspace, *, cleanup: bool = True) -> Bulk[merge.MergeResult]:
    """Merge every task that has work, each before the task that it targets. Those with one parent land as a batch."""
    primary, outcome = primary_workspace(workspace), Bulk[merge.MergeResult]()
    for parent, siblings in groupby(_tasks(primary, parents_first=False), lambda each: each[0].parent):
        with ExitStack() as locks:
            accepted = _accept_each(primary, list(siblings), locks, outcome)
            merged = _land_together(primary, parent, accepted, outcome)
        for tree, result in merged:
            merge.finish(primary, tree, result, cleanup=cleanup)
            outcome.results.append(result)
    return outcome


def _accept_each(
    primary: Workspace, tasks: list[tuple[Task, TaskWorktree]], locks: ExitStack, outcome: Bulk[merge.MergeResult]
) -> list[tuple[Task, TaskWorktree, Changeset]]:
    """Lock and accept each task. Those that cannot land are added to `outcome`."""
    accepted = []
    for task, tree in tasks:
        try:
            require_no_other_agent(primary, task)
            locks.enter_context(lock_unless_own_agent(primary, task))
            changeset = _accept(tree.enter(primary), tree, task)
        except GateError as error:
            outcome.add_error(task, error)
            continue
        if not isinstance(changeset, Changeset):
            outcome.skipped.append(PassedOver(task.name, "it has no commits to land"))
        elif was_dropped_by_target(primary.ledger, changeset.id):
            outcome.skipped.append(PassedOver(task.name, f"{task.parent} dropped its work, so it lands only by name"))
        else:
            accepted.append((task, tree, changeset))
    return accepted


def _accept(inside: Workspace, tree: TaskWorktree, task: Task) -> Changeset | NothingToAccept:
    commit = inside.repo.head().commit
    try:
        if original := merge.prepare(inside, tree, task.parent):
            return original
        if preview_changeset(inside, inside.repo.head()) is None:  # even with uncommitted files, which `accept` refuses
            return NothingToAccept()
        return accept(inside, Overrides())
    except GateError as error:
        remember_refusal(inside.repo, commit, error.message)
        raise


def _land_together(
    primary: Workspace,
    parent: str,
    accepted: list[tuple[Task, TaskWorktree, Changeset]],
    outcome: Bulk[merge.MergeResult],
) -> list[tuple[TaskWorktree, merge.MergeResult]]:
    if not accepted:
        return []
    try:
        report = land(primary, Request([each.id for _, _, each in accepted], into=parent, source="merge"))
    except GateError as error:
        for task, _, _ in accepted:
            outcome.add_error(task, error)
        return []
    merged = []
    for _, tree, changeset in accepted:
        results = [each for each in report.results if each.changeset_id == changeset.id]
        merged.append((tree, merge.summarise(tree.enter(primary), tree, parent, results)))
    return merged


def _tasks(primary: Workspace, *, parents_first: bool) -> list[tuple[Task, TaskWorktree]]:
    """Return the open tasks in the order of their depth below the trunk, then of their parent, then of their age."""
    found = [(tree.task, tree) for tree in all_worktrees(primary) if tree.task and tree.task.state == "open"]

    def rank(task: Task) -> tuple[int, str, str]:
        parents = {each.branch: each.parent for each, _ in found}
        branch, depth = task.parent, 0
        while branch in parents:
            branch = parents.pop(branch)
            depth += 1
        return depth if parents_first else -depth, task.parent, task.created_at

    return sorted(found, key=lambda each: rank(each[0]))
