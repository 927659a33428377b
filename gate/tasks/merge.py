"""`merge`: accepts a worktree's work, lands it in its parent, and cleans up."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from checks.errors import GateError
from checks.hints import git_command
from gate.accept.policy import Overrides
from gate.git.git_folder import commits_made, operation_in_progress
from gate.git.history import commits_between
from gate.git.refs import branch_name, branch_tips
from gate.landing.land import Awaited, Report, Result, land
from gate.landing.live_agents import require_no_other_agent
from gate.landing.routes import rebase_advice
from gate.landing.selection import Request
from gate.ledger.changesets import Changeset, get_changeset, landed_changeset_of
from gate.ledger.events import record
from gate.ledger.intents import intents_on_branches, update_intent
from gate.ledger.landings import intents_landed_in
from gate.ledger.statuses import LIVE
from gate.ledger.tasks import Task, open_tasks, update_task
from gate.tasks.agent_files import write_briefing
from gate.tasks.cleanup import CleanupResult, clean_up_worktree
from gate.tasks.create import ensure_intent
from gate.tasks.merge_status import base_of_unlanded, destination_of, find_parent, has_landed
from gate.tasks.names import find_worktree
from gate.tasks.rebased_copies import landed_original
from gate.tasks.refusals import remember_refusal
from gate.tasks.worktrees import TaskWorktree, lock_unless_own_agent, primary_workspace, tasks_hint
from gate.work.changesets import preview_changeset
from gate.workspace import Workspace


@dataclass
class MergeResult:
    worktree: str
    branch: str | None
    parent: str | None
    """None if the worktree has no task. `results` then name the target."""
    landed: bool
    """Also true if there was nothing to land."""
    results: list[Result]
    cleanup: CleanupResult | None = None
    next_step: str | None = None
    notes: list[str] = field(default_factory=list)
    awaits: Awaited | None = None
    """What the work waits for, if the landing mode leaves it to others to land."""

    @property
    def succeeded(self) -> bool:
        return self.landed or self.awaits is not None


def merge(
    workspace: Workspace,
    named: str | None = None,
    *,
    cleanup: bool = True,
    into: str | None = None,
    overrides: Overrides | None = None,
) -> MergeResult:
    """Land the named worktree. As in `land`, a refusal to accept is raised, and a failed landing is returned."""
    overrides = overrides or Overrides()
    overrides.validate()
    tree = find_worktree(workspace, named)
    if tree.is_primary:
        raise GateError("USAGE", f"{tree.root} is the primary checkout", tasks_hint(workspace))
    inside, task, name = tree.enter(workspace), tree.task, shlex.quote(tree.name)
    if into is not None:
        into = branch_name(inside.repo, into)
        _require_another_branch(inside, tree, into)
    require_no_other_agent(workspace, task)
    with lock_unless_own_agent(workspace, task):
        commit = inside.repo.head().commit
        parent = into or (task.parent if task else None)
        try:
            if original := prepare(inside, tree, parent):
                report = land(inside, Request([original.id], into=parent, source="merge"))
            else:
                report = land(inside, Request(into=parent, overrides=overrides, source="merge"))
        except GateError as error:
            remember_refusal(inside.repo, commit, error.message)
            fix = f"Restart the agent with `foremerge attach {name}`, or finish it there" if task else "Finish it there"
            kept = f"The worktree stays: {tree.root}\n{fix} and run `{_command(tree, parent)}`."
            error.hint = f"{error.hint}\n{kept}" if error.hint else kept
            raise
        merged = summarise(inside, tree, parent, report.results)
    finish(workspace, tree, merged, cleanup=cleanup)
    return merged


def prepare(inside: Workspace, tree: TaskWorktree, parent: str | None) -> Changeset | None:
    """Raise unless the locked worktree's HEAD can be merged, and give a task's new work an intent.

    If HEAD is only a rebased copy of a changeset that has landed, return that one, to be merged in its place.
    """
    _require_complete_head(inside, tree, parent)
    head = inside.repo.head()
    if tree.task and not landed_changeset_of(inside.ledger, head.commit) and preview_changeset(inside, head):
        if parent == tree.task.parent and (original := landed_original(inside, tree, head.commit)):
            return original
        ensure_intent(inside, tree.task)
    return None


def summarise(inside: Workspace, tree: TaskWorktree, parent: str | None, results: list[Result]) -> MergeResult:
    """Return the outcome of a locked worktree's landing. If it landed in another branch, that becomes its parent."""
    task, landed = tree.task, all(each.landed for each in results)
    merged = MergeResult(str(tree.root), inside.repo.head().branch, parent, landed, results)
    if landed and task:
        if parent and parent != task.parent:
            merged.notes.append(f"The parent of {task.name} is now {parent}, in place of {task.parent}.")
            _change_parent(inside, task, parent, results)
        merged.notes += _side_branches(inside, tree, task)
    if not Report(results).succeeded:
        merged.next_step = _after_failure(inside, tree, results)
    elif not landed:
        merged.awaits = next(each.awaits for each in results if each.awaits)
        merged.next_step = _while_waiting(tree, merged)
    return merged


def finish(workspace: Workspace, tree: TaskWorktree, merged: MergeResult, *, cleanup: bool) -> None:
    """Remove the worktree if its work has landed. The task's lock must be free."""
    if merged.landed and cleanup:
        merged.cleanup = clean_up_worktree(primary_workspace(workspace), tree, finished=True)
        if tree.task and merged.cleanup.action == "kept":
            merged.next_step = f"Once that is fixed, `{_command(tree, None)}` removes the worktree."


def _while_waiting(tree: TaskWorktree, merged: MergeResult) -> str:
    if merged.awaits == "pull-request":
        return "Once the pull request is merged, run `foremerge reconcile` and `foremerge cleanup`."
    return f"A person lands it with `{_command(tree, merged.parent, 'land')}`. Then run `foremerge cleanup`."


def _command(tree: TaskWorktree, into: str | None, verb: str = "merge") -> str:
    is_usual = into is None or (tree.task is not None and into == tree.task.parent)
    return shlex.join(["foremerge", verb, tree.name, *(() if is_usual else ("--into", str(into)))])


def _after_failure(workspace: Workspace, tree: TaskWorktree, results: list[Result]) -> str:
    target = results[-1].target
    then = f"then run `{_command(tree, target if tree.task or target != workspace.trunk.name else None)}`."
    if not any(result.reason in ("merge-conflict", "checks-failed", "tests-changed") for result in results):
        return f"Fix the cause, {then}"
    parent = find_parent(workspace, target)
    route, tip = destination_of(workspace, parent)
    base = base_of_unlanded(workspace, tree.origin, workspace.repo.head().commit, parent, tip)
    if base and (first := rebase_advice(workspace, route, tip, base)):  # a plain rebase would not fix it
        return f"{first}, {then}"
    first = f"Rebase it on {target} and fix it"
    attach = shlex.join(["foremerge", "attach", tree.name, first])
    return f"{first}, {then}" + (f" Or have the agent do that: {attach}" if tree.task else "")


def _change_parent(workspace: Workspace, task: Task, parent: str, results: list[Result]) -> None:
    """Make `parent` the task's parent, and the target of its live intents and of those that landed there."""
    ledger, head = workspace.ledger, workspace.repo.head().commit
    landed = (get_changeset(ledger, result.changeset_id) for result in results if result.changeset_id)
    start = next((each.base_ref for each in landed if each.git_ref == head), head)
    landed_there = intents_landed_in(ledger, task.branch, parent)
    with ledger.transaction():
        for intent in intents_on_branches(ledger, [task.branch]):
            if intent.status in LIVE or intent.id in landed_there:
                update_intent(ledger, intent.id, target=parent)
                record(ledger, "intent.revised", intent.id, target=parent)
        update_task(ledger, task, parent=parent, start=start or task.start)
    write_briefing(workspace, task)


def _side_branches(workspace: Workspace, tree: TaskWorktree, task: Task) -> Iterator[str]:
    """Yield a note for each other branch that has unlanded commits made in this worktree."""
    repo, parent = workspace.repo, find_parent(workspace, task.parent)
    own = commits_between(repo, task.start, "HEAD") if repo.resolve(task.start) else []
    elsewhere = [commit for commit in dict.fromkeys(commits_made(tree.git_dir, "HEAD")) if commit not in own]
    newest: dict[str, str] = {}
    for commit in elsewhere:
        newest = dict.fromkeys(branch_tips(repo, containing=commit), commit) | newest
    for branch, commit in sorted(newest.items()):
        if branch != task.branch and has_landed(workspace, tree.origin, commit, parent) in ("no", "unknown"):
            yield f"Commits that were made in this worktree are on the branch {branch}, and have not landed."


def _require_another_branch(workspace: Workspace, tree: TaskWorktree, into: str) -> None:
    """Refuse the worktree's own branch, or one that targets it: the work would only seem to have landed."""
    own = {workspace.repo.head().branch}
    if tree.task:
        own = (own | {tree.task.branch}) - {tree.task.parent}
    parents = {task.branch: task.parent for task in open_tasks(workspace.ledger)}
    branch = into
    while branch not in own and branch in parents:
        branch = parents.pop(branch)
    if branch in own:
        what = "the worktree's own branch" if branch == into else f"a branch that targets {branch}"
        raise GateError("INVALID_INPUT", f"Not merged: {into} is {what}", "Leave out --into, or name another branch.")


def _require_complete_head(workspace: Workspace, tree: TaskWorktree, parent: str | None) -> None:
    """Raise unless HEAD is all of the work. Halfway through a rebase it is only a part, which may pass the checks."""
    repo, head = workspace.repo, workspace.repo.head()
    if operation := operation_in_progress(tree.git_dir):
        raise GateError("REFUSED", f"Not merged: a {operation} is in progress", "Finish or abort it.")
    if task := tree.task:
        tip = repo.branch_tip(task.branch)
        if head.branch == parent or (tip and not repo.is_ancestor(tip, head.commit)):
            hint = f"Go back to it: {git_command(tree.root, 'switch', task.branch)}"
            raise GateError("REFUSED", f"Not merged: the worktree has left the branch {task.branch}", hint)
        if parent and not find_parent(workspace, parent).tips:
            raise GateError("NOT_FOUND", f"There is no branch {parent[:80]} to land in", "Name another with --into.")
