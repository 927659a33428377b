"""Resolves the NAME that commands take: a task's name, a worktree's path, a branch or a changeset's id."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from checks.errors import GateError
from gate.accept.accept import NothingToAccept, accept
from gate.accept.policy import Overrides
from gate.landing.land import Report, land
from gate.landing.live_agents import require_no_other_agent
from gate.landing.selection import Request
from gate.ledger.changesets import Changeset, get_changeset, newest_changeset_id
from gate.ledger.intents import intents_on_branches
from gate.tasks.rebased_copies import landed_original
from gate.tasks.worktrees import BRANCH_PREFIX, TaskWorktree, all_worktrees, lock_unless_own_agent, tasks_hint
from gate.work.changesets import require_current
from gate.workspace import Workspace


def find_work(workspace: Workspace, name: str | None) -> TaskWorktree | Changeset:
    """Return the named worktree or changeset. None names the caller's worktree.

    A branch or task that has no worktree any more names its last changeset.
    """
    worktrees, ledger = all_worktrees(workspace), workspace.ledger
    path = workspace.repo.root if name is None else Path(os.path.realpath(workspace.cwd / name.replace("\0", "")))
    matches = [each for each in worktrees if each.task and each.task.name == name]
    matches += [each for each in worktrees if each.root == path and name != ""]
    matches += [each for each in worktrees if name and each.worktree.branch == name]
    if matches:
        return matches[0]
    if name is None:
        raise GateError("NOT_FOUND", f"{path} is not a worktree", tasks_hint(workspace))
    for intent in reversed(intents_on_branches(ledger, [name, BRANCH_PREFIX + name])):
        if changeset_id := newest_changeset_id(ledger, intent.id):
            return get_changeset(ledger, changeset_id)
    try:
        return get_changeset(ledger, name)
    except GateError as error:
        if error.code != "NOT_FOUND":
            raise
    raise GateError("NOT_FOUND", f"No task, worktree or changeset is named {name[:80]!r}", tasks_hint(workspace))


def find_worktree(workspace: Workspace, name: str | None) -> TaskWorktree:
    """Return the named worktree. A changeset names the worktree that it was published in, while it is HEAD there."""
    work = find_work(workspace, name)
    if isinstance(work, TaskWorktree):
        return work
    for each in all_worktrees(workspace):
        if str(each.root) == work.worktree and each.worktree.branch == work.branch:
            require_current(work, each.worktree.commit or "")
            return each
    raise GateError("NOT_FOUND", f"{name!r} has no worktree any more", tasks_hint(workspace))


def accept_named(
    workspace: Workspace, name: str | None, overrides: Overrides, *, clean: bool
) -> Changeset | NothingToAccept:
    if name is None:
        return accept(workspace, overrides, clean=clean)
    work = find_work(workspace, name)
    if isinstance(work, Changeset):
        from gate.accept.by_changeset import accept_changeset

        return accept_changeset(workspace, work.id, overrides, clean=clean)
    require_no_other_agent(workspace, work.task)
    with lock_unless_own_agent(workspace, work.task):
        return accept(work.enter(workspace), overrides, clean=clean)


def land_named(workspace: Workspace, names: Sequence[str], request: Request) -> Report:
    """Land each named changeset, and the HEAD of each named worktree. With no names, land what `request` asks for."""
    found = [find_work(workspace, name) for name in names]
    worktrees = {each.root: each for each in found if isinstance(each, TaskWorktree)}
    changesets = [each.id for each in found if isinstance(each, Changeset)]
    with ExitStack() as locks:
        for each in list(worktrees.values()):
            inside = each.enter(workspace)
            if not request.dry_run:
                locks.enter_context(lock_unless_own_agent(workspace, each.task))
            is_plain = each.task is not None and request.into is None and not any(request.overrides)
            if is_plain and (original := landed_original(inside, each, inside.repo.head().commit)):
                changesets.append(original.id)
                del worktrees[each.root]
        return land(workspace, request._replace(changesets=changesets, worktrees=list(worktrees)))
