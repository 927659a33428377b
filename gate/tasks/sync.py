"""`sync`: rebases a clean worktree's own commits on its parent, or leaves it exactly as it was."""

import os
import shlex
from dataclasses import dataclass, field

from checks.errors import GateError
from checks.files.checkout import parent_folders
from checks.findings import Finding
from checks.hints import git_command
from checks.text import format_list
from gate.doctor.doctor import make_ready
from gate.git.checkouts import rebase
from gate.git.diffs.drivers import hidden_conflicts, without_drivers
from gate.git.git_folder import operation_in_progress
from gate.git.history import commits_between, has_merge_commits
from gate.git.trees import changes_between, changes_in
from gate.landing.live_agents import require_no_other_agent
from gate.landing.routes import is_unpushed, rebase_advice
from gate.ledger.intents import current_intent_id
from gate.ledger.landings import has_pull_request
from gate.ledger.tasks import Task, update_task
from gate.registry import active_registry
from gate.tasks.contents import Contents
from gate.tasks.merge_status import base_of_unlanded, conflicts_of, destination_of, find_parent
from gate.tasks.names import find_worktree
from gate.tasks.worktrees import lock_unless_own_agent, tasks_hint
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
    """The number of the parent's commits that the branch lacked."""
    left_out: int
    """The number of inherited commits that were removed, because the parent dropped or squashed them."""
    findings: list[Finding] = field(default_factory=list)
    """What still blocks a check after the dependencies were updated."""
    note: str | None = None
    """Why the branch still would not land, or that its pull request needs another push."""


def sync(workspace: Workspace, named: str | None = None) -> Synced:
    """Rebase the named worktree on its task's parent, or on the trunk if it has no task."""
    tree = find_worktree(workspace, named)
    inside, task = tree.enter(workspace), tree.task
    require_no_other_agent(workspace, task)
    with lock_unless_own_agent(workspace, task):
        head, parent = inside.repo.head(), find_parent(inside, task.parent if task else inside.trunk.name)
        if operation := operation_in_progress(tree.git_dir):
            raise _refusal(f"a {operation} is in progress", "Finish or abort it.")
        if head.branch is None:
            raise _refusal("HEAD is detached", "Switch to a branch.")
        if head.branch == parent.name:
            raise GateError("USAGE", f"{tree.root} is on {parent.name} itself", tasks_hint(workspace))
        if not parent.tips:
            raise GateError("NOT_FOUND", f"Its parent, the branch {parent.name}, is gone")
        repo = inside.repo
        own = find_base(inside, head.commit, parent.tips, task_start(inside, tree.origin, head.commit))
        tip = next((tip for tip in parent.tips if own and repo.is_ancestor(own, tip)), parent.tips[0])
        base = base_of_unlanded(inside, tree.origin, head.commit, parent, tip) or tip
        behind, left_out = len(commits_between(repo, head.commit, tip)), len(commits_between(repo, tip, base))
        synced = Synced(str(tree.root), head.branch, parent.name, head.commit, head.commit, behind, left_out)
        if behind or left_out:
            # Given the tip itself, Git also skips the commits that the parent has copies of.
            upstream = base if left_out else tip
            _require_nothing_at_risk(inside, task, upstream, head.commit, tip, parent.name)
            inside.progress.step("rebase", "running", f"on {parent.name}")
            hidden = hidden_conflicts(repo, base, head.commit, tip)
            conflicts = sorted(hidden) or rebase(repo, upstream, tip)
            inside.progress.step("rebase", "failed" if conflicts else "done")
            if conflicts:
                words = [parent.name] if upstream == tip else ["--onto", parent.name, upstream[:12]]
                command = git_command(repo.root, *without_drivers(hidden.values()), "rebase", *words)
                hint = f"Nothing changed. To resolve it by hand: {command}"
                raise _refusal(f"it conflicts with {parent.name} in {format_list(conflicts)}", hint, conflicts)
            synced.after = repo.head().commit
            if task and head.branch == task.branch:
                update_task(inside.ledger, task, start=tip)
            synced.findings = make_ready(inside, active_registry(inside).registry) if task else []
            intent_id = current_intent_id(inside.ledger, tree.root, head.branch)
            if intent_id and synced.after != tip and has_pull_request(inside.ledger, intent_id):
                push = shlex.join(["foremerge", "merge" if task else "land", tree.name])
                synced.note = f"Its pull request still has the earlier commits. To push it again: {push}"
        route, target = destination_of(inside, parent)
        if is_unpushed(inside, route, target, tip) and (paths := conflicts_of(inside, tip, synced.after, target)):
            advice = rebase_advice(inside, route, target, tip)
            synced.note = f"It would conflict with {route} in {format_list(paths)}. {advice}."
        return synced


def _require_nothing_at_risk(
    workspace: Workspace, task: Task | None, base: str, head: str, tip: str, parent: str
) -> None:
    repo, contents = workspace.repo, Contents(workspace, task)
    if uncommitted := contents.uncommitted():
        raise _refusal(
            f"there are uncommitted changes to {format_list(uncommitted)}", "Commit or remove them.", uncommitted
        )
    if has_merge_commits(repo, base, head):
        cause = "the branch has a merge commit, and a rebase would drop what was decided in it"
        raise _refusal(cause, f"Merge again instead: {git_command(repo.root, 'merge', parent)}")
    # Git overwrites an ignored file silently, even for a commit that the next one reverts.
    changes = [*changes_between(repo, head, tip), *changes_in(repo, commits_between(repo, base, head))]
    written = {change.path for change in changes if change.new}
    folders = {folder for path in written for folder in parent_folders(path)[1:]}
    at_risk = [
        path
        for path in contents.irreplaceable()
        if not written.isdisjoint(parent_folders(path.rstrip("/")))
        or path in folders
        or (path.endswith("/") and any(each.startswith(path) and os.path.lexists(repo.root / each) for each in written))
    ]
    if at_risk:
        raise _refusal(f"the rebase would overwrite {format_list(at_risk)}, which Git ignores", "Move it.", at_risk)


def _refusal(cause: str, hint: str, paths: list[str] | None = None) -> GateError:
    return GateError("REFUSED", f"Not synced: {cause}", hint, paths=paths or [])
