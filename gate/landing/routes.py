"""Where a changeset is bound."""

from pathlib import Path

from checks.config.registry import Registry
from checks.errors import GateError
from gate.git.history import is_on_line
from gate.git.refs import tracking_ref
from gate.ledger.changesets import Changeset
from gate.ledger.intents import parent_of
from gate.ledger.landings import Route
from gate.ledger.tasks import task_at
from gate.registry import active_registry, registry_at
from gate.work.base import known_tips
from gate.workspace import Workspace


def target_of(workspace: Workspace, changeset: Changeset) -> str:
    """Return the parent branch of the changeset's task, or else the trunk."""
    if changeset.intent_id:
        return parent_of(workspace.ledger, changeset.intent_id) or workspace.trunk.name
    task = task_at(workspace.ledger, Path(changeset.worktree), changeset.branch)  # a dry run publishes no intent
    return task.parent if task else workspace.trunk.name


def is_own_line(workspace: Workspace, changeset: Changeset, branch: str) -> bool:
    """Whether `branch` is no target but the work's own branch, a copy of that, or stacked on it."""
    repo, trunk = workspace.repo, workspace.trunk
    if branch in (trunk.name, target_of(workspace, changeset)):
        return False
    return branch == changeset.branch or any(
        is_on_line(repo, changeset.git_ref, tip) for tip in known_tips(workspace, branch)
    )


def route_to(workspace: Workspace, target: str, *, push: bool, repair: str | None = None) -> Route:
    """Through the remote that the trunk's registry names, unless the branch is only a local one; with `push`, always.

    `repair` is a commit whose registry a person lets stand in for a malformed one on the trunk.
    """
    trunk = workspace.trunk
    try:
        rules = active_registry(workspace)
        registry = rules.registry if rules.source == "trunk" else Registry()  # no uncommitted file may cause a push
    except GateError:
        if repair is None:
            raise
        registry = registry_at(workspace, repair, repair[:8]) or Registry()
    remote = registry.landing.remote
    if push:
        if not (remote := remote or trunk.remote):
            raise GateError("INVALID_INPUT", "This clone has no remote to push to", "Add one with `git remote add`.")
    elif remote and target != trunk.name and not workspace.repo.resolve(tracking_ref(remote, target)):
        remote = None
    return Route(target, remote)
