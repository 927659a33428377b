"""`sync`: rebases a clean worktree's own commits on its parent, or leaves it exactly as it was."""

import os
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from checks.errors import GateError
from checks.files.checkout import parent_folders
from checks.findings import Finding
from checks.text import format_list
from gate.doctor.doctor import make_ready
from gate.git.checkouts import rebase
from gate.git.history import commits_between, has_merge_commits
from gate.git.trees import changes_between, changes_in
from gate.git.worktrees import operation_in_progress
from gate.landing.rebase_hints import first_step, is_unpushed
from gate.ledger.tasks import update_task
from gate.registry import active_registry
from gate.tasks.contents import Contents
from gate.tasks.merge_status import Parent, base_of_unlanded, conflicts_of, destination_of, find_parent
from gate.tasks.names import find_worktree
from gate.tasks.records import unless_agent_runs
from gate.tasks.worktrees import TaskWorktree, tasks_hint
from gate.work.base import find_base, task_start
from gate.workspace import Workspace


@dataclass
class Synced:
    worktree: str
    branch: str
    parent: str
    before: str
    after: str
    behind: int
    """How many of the parent's commits it lacked."""
    left_out: int
    """How many commits beneath its own it has shed: those that the parent has dropped, or has had as a squash."""
    findings: list[Finding] = field(default_factory=list)
    """What keeps a check from running, now that the dependencies have been brought up to date too."""
    note: str | None = None
    """Why it would not land even so."""


class _Span(NamedTuple):
    """`base..head` is replayed on `tip`."""

    base: str
    head: str
    tip: str


def sync(workspace: Workspace, named: str | None = None) -> Synced:
    """A worktree that is no task's has the trunk for its parent."""
    place = find_worktree(workspace, named)
    site, task = place.enter(workspace), place.task
    with unless_agent_runs(workspace, task):
        head, parent = site.repo.head(), find_parent(site, task.parent if task else site.trunk.name)
        if operation := operation_in_progress(place.git_dir):
            raise _refusal(f"a {operation} is under way", "Finish or abort it.")
        if head.branch is None:
            raise _refusal("HEAD is detached", "Switch to a branch.")
        if head.branch == parent.name:
            raise GateError("USAGE", f"{place.root} is on {parent.name} itself", tasks_hint(workspace))
        if not parent.tips:
            raise GateError("NOT_FOUND", f"Its parent, the branch {parent.name}, is gone")
        repo, own = site.repo, find_base(site, head.commit, parent.tips, task_start(site, place.origin, head.commit))
        tip = next((tip for tip in parent.tips if own and repo.is_ancestor(own, tip)), parent.tips[0])
        base = base_of_unlanded(site, place.origin, head.commit, parent, tip) or tip
        behind, left_out = len(commits_between(repo, head.commit, tip)), len(commits_between(repo, tip, base))
        synced = Synced(str(place.root), head.branch, parent.name, head.commit, head.commit, behind, left_out)
        if behind or left_out:
            # Given the tip itself, Git also skips the commits that the parent has copies of.
            span = _Span(base if left_out else tip, head.commit, tip)
            _require_nothing_at_risk(site, place, span, parent.name)
            _rebase(site, span, parent.name)
            synced.after = repo.head().commit
            if task and head.branch == task.branch:
                update_task(site.ledger, task, start=tip)
            synced.findings = make_ready(site, active_registry(site).registry) if task else []
        synced.note = _clash_with_remote(site, parent, tip, synced.after)
        return synced


def _clash_with_remote(workspace: Workspace, parent: Parent, base: str, head: str) -> str | None:
    route, tip = destination_of(workspace, parent)
    if is_unpushed(workspace, route, tip, base) and (paths := conflicts_of(workspace, base, head, tip)):
        return f"It would conflict with {route} in {format_list(paths)}. {first_step(workspace, route, tip, base)}."
    return None


def _require_nothing_at_risk(workspace: Workspace, place: TaskWorktree, span: _Span, parent: str) -> None:
    base, head, tip = span
    repo, contents = workspace.repo, Contents(workspace, place.task)
    if uncommitted := contents.uncommitted():
        raise _refusal(f"{format_list(uncommitted)} is not committed", "Commit or remove it.", uncommitted)
    if has_merge_commits(repo, base, head):
        cause = "the branch has a merge commit, and a rebase would drop what was decided in it"
        raise _refusal(cause, f"Merge again instead: git merge {shlex.quote(parent)}")
    # Git overwrites an ignored file without a word, even for a commit that the next one takes back.
    changes = [*changes_between(repo, head, tip), *changes_in(repo, commits_between(repo, base, head))]
    written = {change.path for change in changes if change.new}
    folders = {folder for path in written for folder in parent_folders(path)[1:]}
    in_the_way = [
        path
        for path in contents.irreplaceable()
        if not written.isdisjoint(parent_folders(path.rstrip("/")))
        or path in folders
        or (path.endswith("/") and any(each.startswith(path) and os.path.lexists(repo.root / each) for each in written))
    ]
    if in_the_way:
        raise _refusal(
            f"the rebase would overwrite {format_list(in_the_way)}, which Git ignores", "Move it.", in_the_way
        )


def _rebase(workspace: Workspace, span: _Span, parent: str) -> None:
    workspace.progress.step("rebase", "running", f"on {parent}")
    conflicts = rebase(workspace.repo, span.base, span.tip)
    workspace.progress.step("rebase", "failed" if conflicts else "done")
    if conflicts:
        words = [parent] if span.base == span.tip else ["--onto", parent, span.base[:12]]
        hint = f"Nothing changed. To resolve it by hand, in {workspace.repo.root}: git rebase {shlex.join(words)}"
        raise _refusal(f"it conflicts with {parent} in {format_list(conflicts)}", hint, conflicts)


def _refusal(cause: str, hint: str, paths: list[str] | None = None) -> GateError:
    return GateError("REFUSED", f"Not synced: {cause}", hint, paths=paths or [])
