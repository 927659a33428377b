"""Chooses a changeset's target branch and remote, and advises how to rebase on that route."""

from pathlib import Path

from checks.config.registry import Landing, Registry
from checks.errors import GateError
from checks.hints import git_command
from checks.text import format_list
from gate.git import history, refs
from gate.git.diffs.drivers import hidden_conflicts, without_drivers
from gate.ledger import intents, tasks
from gate.ledger.changesets import Changeset
from gate.ledger.landings import Route
from gate.registry import active_registry, registry_at
from gate.work.base import known_tips
from gate.workspace import Workspace


def target_of(workspace: Workspace, changeset: Changeset) -> str:
    """Return the parent branch of the changeset's task, or else the trunk."""
    if changeset.intent_id:
        return intents.parent_of(workspace.ledger, changeset.intent_id) or workspace.trunk.name
    task = tasks.task_at(workspace.ledger, Path(changeset.worktree), changeset.branch)  # a dry run publishes no intent
    return task.parent if task else workspace.trunk.name


def is_own_branch(workspace: Workspace, changeset: Changeset, branch: str) -> bool:
    """Whether `branch` is the work's own branch, a copy of it, or stacked on it, and so cannot be its target."""
    if branch in (workspace.trunk.name, target_of(workspace, changeset)):
        return False
    if branch == changeset.branch:
        return True
    return any(
        history.is_first_parent_ancestor(workspace.repo, changeset.git_ref, tip)
        for tip in known_tips(workspace, branch)
    )


def landing_rules(workspace: Workspace, repair: str | None = None) -> Landing:
    """Return the registry's `[landing]` table.

    `repair` is a commit whose registry a person allows in place of a malformed one on the trunk.
    """
    try:
        rules = active_registry(workspace)
        registry = rules.registry if rules.source == "trunk" else Registry()  # no uncommitted file may cause a push
    except GateError:
        if repair is None:
            raise
        registry = registry_at(workspace, repair, repair[:8]) or Registry()
    return registry.landing


def landing_mode(workspace: Workspace) -> str | None:
    """Return the landing mode for a report, or None if the registry is malformed."""
    try:
        return landing_rules(workspace).mode
    except GateError:
        return None


def route_to(workspace: Workspace, target: str, *, push: bool, repair: str | None = None) -> Route:
    """Return the route through the registry's remote, or a local one if that lacks the branch and `push` is off."""
    trunk, rules = workspace.trunk, landing_rules(workspace, repair)
    remote = rules.remote
    if (push or rules.mode == "pull-request") and not (remote := remote or trunk.remote):
        raise GateError("INVALID_INPUT", "This clone has no remote to push to", "Add one with `git remote add`.")
    if remote and not push and target != trunk.name and not workspace.repo.ref_tip(refs.tracking_ref(remote, target)):
        remote = None
    return Route(target, remote)


def is_unpushed(workspace: Workspace, route: Route, tip: str, base: str) -> bool:
    """Whether `base` is in the local branch, and not in the remote's `tip`."""
    repo = workspace.repo
    local = repo.branch_tip(route.target) if route.remote else None
    return local is not None and not repo.is_ancestor(base, tip) and repo.is_ancestor(base, local)


def rebase_advice(workspace: Workspace, route: Route, tip: str, base: str, work: Changeset | None = None) -> str | None:
    """Say how to rebase `work`, or else this worktree, if a plain rebase is wrong. Otherwise return None.

    It is wrong if `base` is unpushed or was dropped, or if a merge driver would hide a conflict.
    """
    repo = workspace.repo
    if is_unpushed(workspace, route, tip, base):
        return f"Push or land {route.target}'s own commits first"
    hidden = hidden_conflicts(repo, base, work.git_ref if work else repo.head().commit, tip)
    has_base = repo.is_ancestor(base, tip)
    if has_base and not hidden:
        return None
    onto = [str(route)] if has_base else ["--onto", str(route), base[:12]]
    args = (*without_drivers(hidden.values()), "rebase", *onto)
    command = git_on_branch(workspace, work, *args) if work else git_command(repo.root, *args)
    if has_base:
        return f"A plain rebase would hide the conflict in {format_list(sorted(hidden))}. Rebase with `{command}`"
    return f"Rebase its own commits alone, with `{command}`"


def git_on_branch(workspace: Workspace, work: Changeset, *args: str) -> str:
    """Return a Git command that acts on the work's branch wherever it is pasted, checking the branch out if needed."""
    if work.branch is None:
        return git_command(work.worktree, *args)
    if root := workspace.repo.checkout_of(work.branch):
        return git_command(root, *args)
    root = workspace.repo.root
    return f"{git_command(root, 'switch', work.branch)} && {git_command(root, *args)}"
