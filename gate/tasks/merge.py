"""`merge`: accepts a worktree's work, lands it in its parent, and cleans up."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from checks.errors import GateError
from gate.git.history import commits_between
from gate.git.refs import branch_name, branch_tips
from gate.git.worktrees import commits_made, operation_in_progress
from gate.landing.land import Result, land
from gate.landing.selection import Request
from gate.ledger.changesets import get_changeset
from gate.ledger.tasks import Task, open_tasks
from gate.tasks.agent_files import note_new_parent
from gate.tasks.cleanup import CleanupResult, clean_up_worktree
from gate.tasks.create import ensure_intent
from gate.tasks.merge_status import find_parent, first_step_for, has_landed, landed_changeset
from gate.tasks.names import find_worktree
from gate.tasks.records import rebind, unless_agent_runs
from gate.tasks.worktrees import TaskWorktree, primary_workspace, tasks_hint
from gate.workspace import Workspace


@dataclass
class Merge:
    worktree: str
    branch: str | None
    parent: str | None
    """None where the worktree is no task's, and `results` say where its work went."""
    landed: bool
    """True too where there was nothing to land."""
    results: list[Result]
    cleanup: CleanupResult | None = None
    next_step: str | None = None
    notes: list[str] = field(default_factory=list)


def merge(workspace: Workspace, named: str | None = None, *, cleanup: bool = True, into: str | None = None) -> Merge:
    """As with `land`, a refusal to accept is raised, and a landing that fails is a result."""
    place = find_worktree(workspace, named)
    if place.is_primary:
        raise GateError("USAGE", f"{place.root} is the primary checkout", tasks_hint(workspace))
    site, task, name = place.enter(workspace), place.task, shlex.quote(place.name)
    if into is not None:
        into = branch_name(site.repo, into)
        _require_another_branch(site, place, into)
    with unless_agent_runs(workspace, task):
        merged = _land(site, place, into or (task.parent if task else None))
        if task and merged.landed:
            merged.notes = [*_follow(site, task, merged), *_side_branches(site, place, task)]
    if not merged.landed:
        merged.next_step = _after_failure(site, place, merged.results)
    elif cleanup:
        merged.cleanup = clean_up_worktree(primary_workspace(workspace), place, finished=True)
        if task and merged.cleanup.action == "kept":
            merged.next_step = f"Once that is dealt with, `foremerge merge {name}` removes the worktree."
    return merged


def _land(workspace: Workspace, place: TaskWorktree, into: str | None) -> Merge:
    head, task, name = workspace.repo.head(), place.task, shlex.quote(place.name)
    try:
        _require_whole(workspace, place, into)
        if task and not landed_changeset(workspace, head.commit):
            ensure_intent(workspace, task)
        report = land(workspace, Request(into=into))
    except GateError as error:
        again = f"Send the agent back with `foremerge attach {name}`, or finish it there" if task else "Finish it there"
        kept = f"The worktree stays: {place.root}\n{again} and run `{_command(place, into)}`."
        error.hint = f"{error.hint}\n{kept}" if error.hint else kept
        raise
    return Merge(str(place.root), head.branch, into, report.succeeded, report.results)


def _command(place: TaskWorktree, into: str | None) -> str:
    is_usual = into is None or (place.task is not None and into == place.task.parent)
    return shlex.join(["foremerge", "merge", place.name, *(() if is_usual else ("--into", str(into)))])


def _after_failure(workspace: Workspace, place: TaskWorktree, results: list[Result]) -> str:
    target = results[-1].target
    then = f"then run `{_command(place, target if place.task or target != workspace.trunk.name else None)}`."
    if not any(result.reason in ("merge-conflict", "checks-failed") for result in results):
        return f"Deal with the cause, {then}"
    if first := first_step_for(workspace, place.origin, workspace.repo.head().commit, find_parent(workspace, target)):
        return f"{first}, {then}"
    first = f"Rebase it on {target} and mend it"
    attach = shlex.join(["foremerge", "attach", place.name, first])
    return f"{first}, {then}" + (f" Or have the agent do that: {attach}" if place.task else "")


def _follow(workspace: Workspace, task: Task, merged: Merge) -> Iterator[str]:
    """The branch that its work went to becomes the task's parent."""
    if merged.parent and merged.parent != (earlier := task.parent):
        head = workspace.repo.head().commit
        landed = (
            get_changeset(workspace.ledger, result.changeset_id) for result in merged.results if result.changeset_id
        )
        start = next((each.base_ref for each in landed if each.git_ref == head), head)
        rebind(workspace.ledger, task, merged.parent, start or task.start)
        note_new_parent(workspace, task, earlier)
        yield f"The parent of {task.name} is now {task.parent}, in place of {earlier}."


def _side_branches(workspace: Workspace, place: TaskWorktree, task: Task) -> Iterator[str]:
    """An agent may have committed on another branch and switched back."""
    repo, parent = workspace.repo, find_parent(workspace, task.parent)
    own = commits_between(repo, task.start, "HEAD") if repo.resolve(task.start) else []
    elsewhere = [commit for commit in dict.fromkeys(commits_made(place.git_dir, "HEAD")) if commit not in own]
    newest: dict[str, str] = {}
    for commit in elsewhere:
        newest = dict.fromkeys(branch_tips(repo, containing=commit), commit) | newest
    for branch, commit in sorted(newest.items()):
        if branch != task.branch and has_landed(workspace, place.origin, commit, parent) in ("no", "unknown"):
            yield f"Commits that were made in this worktree are on the branch {branch}, and have not landed."


def _require_another_branch(workspace: Workspace, place: TaskWorktree, into: str) -> None:
    """Work that went to its own branch, or to one that is bound for that, would only seem to have landed."""
    own = {workspace.repo.head().branch, place.task.branch if place.task else None} - {place.task and place.task.parent}
    parents, branch = {task.branch: task.parent for task in open_tasks(workspace.ledger)}, into
    while branch not in own and branch in parents:
        branch = parents.pop(branch)
    if branch in own:
        what = "the worktree's own branch" if branch == into else f"itself bound for {branch}"
        raise GateError("INVALID_INPUT", f"Not merged: {into} is {what}", "Leave out --into, or name another branch.")


def _require_whole(workspace: Workspace, place: TaskWorktree, parent: str | None) -> None:
    """HEAD must be all of the work. Halfway through a rebase it is a part, which may well pass the checks."""
    repo, head = workspace.repo, workspace.repo.head()
    if operation := operation_in_progress(place.git_dir):
        raise GateError("REFUSED", f"Not merged: a {operation} is under way", "Finish or abort it.")
    if task := place.task:
        tip = repo.branch_tip(task.branch)
        if head.branch == parent or (tip and not repo.is_ancestor(tip, head.commit)):
            hint = f"Go back to it: git switch {task.branch}"
            raise GateError("REFUSED", f"Not merged: the worktree has left the branch {task.branch}", hint)
        if parent and not find_parent(workspace, parent).tips:
            raise GateError("NOT_FOUND", f"There is no branch {parent[:80]} to land in", "Name another with --into.")
