"""`merge`: accepts a worktree's work, lands it in its parent, and cleans up."""

import shlex
from dataclasses import dataclass

from checks.errors import GateError
from gate.delivery.land import Result, land
from gate.delivery.selection import Request
from gate.git.linked import operation_under_way
from gate.tasks.cleanup import Tidied, tidy
from gate.tasks.opening import ensure_intent
from gate.tasks.places import Place, find_place, home_of, tasks_hint
from gate.tasks.records import update_task
from gate.tasks.standing import find_parent, is_on_record_as_landed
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
    cleanup: Tidied | None = None
    next_step: str | None = None


def merge(workspace: Workspace, named: str | None = None, *, cleanup: bool = True, into: str | None = None) -> Merge:
    """As with `land`, a refusal to accept is raised, and a landing that fails is a result."""
    place = find_place(workspace, named)
    if place.is_primary:
        raise GateError("USAGE", f"{place.root} is the primary checkout", tasks_hint(workspace))
    site, task, name = place.enter(workspace), place.task, shlex.quote(place.name)
    head = site.repo.head()
    if task:
        if into is not None and into != task.parent and find_parent(site, into).tips:
            update_task(site.ledger, task, parent=into)
        into = task.parent if into is None else into
    try:
        _require_whole(site, place, into)
        if task and not is_on_record_as_landed(site.ledger, head.commit):
            ensure_intent(site, task)
        report = land(site, Request(into=into))
    except GateError as error:
        again = f"Send the agent back with `foremerge attach {name}`, or finish it there" if task else "Finish it there"
        kept = f"The worktree stays: {place.root}\n{again} and run `foremerge merge {name}`."
        error.hint = f"{error.hint}\n{kept}" if error.hint else kept
        raise
    merged = Merge(str(place.root), head.branch, into, report.succeeded, report.results)
    if not report.succeeded:
        clashes = any(result.reason in ("merge-conflict", "checks-failed") for result in report.results)
        first = f"Rebase it on {report.results[-1].target} and mend it" if clashes else "Deal with the cause"
        merged.next_step = f"{first}, then run `foremerge merge {name}`."
        if task and clashes:
            merged.next_step += f" Or have the agent do that: foremerge attach {name} {shlex.quote(first)}"
    elif cleanup:
        merged.cleanup = tidy(home_of(workspace), place, finished=True)
        if task and merged.cleanup.action == "kept":
            merged.next_step = f"Once that is dealt with, `foremerge merge {name}` removes the worktree."
    return merged


def _require_whole(site: Workspace, place: Place, parent: str | None) -> None:
    """HEAD must be all of the work. Halfway through a rebase it is a part, which may well pass the checks."""
    repo, head = site.repo, site.repo.head()
    if operation := operation_under_way(place.git_dir):
        raise GateError("REFUSED", f"Not merged: a {operation} is under way", "Finish or abort it.")
    if task := place.task:
        tip = repo.resolve(f"refs/heads/{task.branch}")
        if head.branch == parent or (tip and not repo.is_ancestor(tip, head.commit)):
            hint = f"Go back to it: git switch {task.branch}"
            raise GateError("REFUSED", f"Not merged: the worktree has left the branch {task.branch}", hint)
        if parent and not find_parent(site, parent).tips:
            raise GateError("NOT_FOUND", f"There is no branch {parent[:80]} to land in", "Name another with --into.")
