"""`env`, and the `[worktree]` teardown of a worktree that is about to be removed."""

import contextlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from checks.config.registry import Registry, argv_of, format_command
from checks.errors import GateError
from checks.files.checkout import Checkout, TrackedPaths
from checks.install.provisioning import SETUP_TIMEOUT_SECONDS, describe_failure
from checks.resources.lifecycle import needs_teardown
from checks.resources.variables import allocator_of, resource_variables
from checks.run.environment import worktree_environment
from checks.run.process import Request, run
from checks.secrets import find_secrets
from gate.git.checkouts import is_linked_to
from gate.git.repository import state_in
from gate.git.snapshots.queries import CheckoutQueries
from gate.ledger.store import new_id
from gate.registry import active_registry
from gate.workspace import Workspace


@dataclass
class WorktreeEnvironment:
    worktree: str
    variables: dict[str, str]
    torn_down: bool = False


def show_environment(workspace: Workspace, *, teardown: bool = False) -> WorktreeEnvironment:
    """Return this worktree's variables. With `teardown`, run that first."""
    registry, checkout = active_registry(workspace).registry, workspace.checkout(())
    result = WorktreeEnvironment(str(checkout.root), resource_variables(checkout, registry.worktree))
    if teardown and needs_teardown(checkout, registry):
        if error := tear_down(workspace, checkout, registry):
            raise GateError("REFUSED", f"The teardown {error}")
        result.torn_down = True
    return result


def tear_down(workspace: Workspace, checkout: Checkout, registry: Registry) -> str:
    """Run the checkout's teardown if it needs one. Return the error, or ""."""
    command = registry.worktree.teardown
    if not (command and needs_teardown(checkout, registry)):
        return ""
    env = worktree_environment(checkout, os.environ, resource_variables(checkout, registry.worktree))
    log, secrets = workspace.new_log(new_id("teardown")), find_secrets(checkout, registry, env)
    request = Request(argv_of(command), checkout.root, env, log, SETUP_TIMEOUT_SECONDS, secrets=secrets)
    workspace.progress.step("teardown", "running", format_command(command))
    outcome = run(request, workspace.progress.checkpoint)
    workspace.progress.step("teardown", "done" if outcome.passed else "failed")
    if not outcome.passed:
        return describe_failure(command, outcome, log)
    allocator_of(checkout).record_setup(None, was_ready=False)
    return ""


def tear_down_at(workspace: Workspace, root: Path, git_dir: Path, registry: Registry) -> str:
    """Run the teardown of another worktree, which Git may be unable to open. Return the error, or "".

    If its folder is gone, the command runs in an empty one. In another checkout it could delete that checkout's files.
    """
    if not registry.worktree.teardown:
        return ""
    with tempfile.TemporaryDirectory(prefix="foremerge-") as empty:
        checkout = _open(workspace, root, git_dir) or _in_empty_folder(workspace, Path(empty), git_dir)
        return tear_down(workspace, checkout, registry)


def _open(workspace: Workspace, root: Path, git_dir: Path) -> Checkout | None:
    with contextlib.suppress(GateError):
        if is_linked_to(root, git_dir):
            return workspace.at(root).checkout(())
    return None


def _in_empty_folder(workspace: Workspace, folder: Path, git_dir: Path) -> Checkout:
    worktrees = [each for each in workspace.repo.worktrees() if not each.bare]
    return Checkout(
        root=folder,
        primary=next((each.path for each in worktrees if each.is_primary), None),
        others=tuple(each.path for each in worktrees),
        tracked=TrackedPaths(lambda: b""),
        ignored=(),
        cache=workspace.cache,
        state=state_in(git_dir),
        git=CheckoutQueries(folder, git_dir),
    )
