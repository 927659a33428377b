"""Says when the `[worktree]` setup is due, and runs the teardown. The setup itself runs like any other fix."""

import os
from collections.abc import Callable
from pathlib import Path

from checks.config.registry import WORKTREE_SETUP, Registry, argv_of
from checks.files.checkout import Checkout
from checks.findings import Finding, Fix, blocker
from checks.resources.variables import allocator_of, resource_variables
from checks.run.environment import worktree_environment
from checks.setups import Setups


def examine_setup(checkout: Checkout, registry: Registry, setups: Setups) -> list[Finding]:
    """Return a blocker if the setup, as the registry now has it, has not succeeded in this checkout."""
    if not (command := registry.worktree.setup):
        return []
    allocation, record = allocator_of(checkout).allocate(), setups.records.get(WORKTREE_SETUP)
    if allocation.setup == command and record and record.status == "done":
        return []
    message = "The [worktree] setup has not run here"
    if allocation.was_ready:
        message = "The [worktree] setup has changed since it ran here (`foremerge env --teardown` undoes that run)"
    return [blocker("missing-dependency", WORKTREE_SETUP, message, Fix(WORKTREE_SETUP, command, stage="declared"))]


def needs_teardown(checkout: Checkout, registry: Registry) -> bool:
    """Whether there is a teardown, and anything to undo. With no setup, a check or an agent may have made it."""
    if not registry.worktree.teardown:
        return False
    allocation = allocator_of(checkout).stored()
    return allocation is not None and bool(allocation.setup or not registry.worktree.setup)


def run_teardown(checkout: Checkout, registry: Registry, log: Path, waiting: Callable[[], None]) -> str:
    """Run the teardown in the checkout's root. Return the error, or "" on success."""
    from checks.install.provisioning import SETUP_TIMEOUT_SECONDS, describe_failure
    from checks.run.process import Request, run
    from checks.secrets import find_secrets

    command = registry.worktree.teardown
    assert command
    env = worktree_environment(checkout, os.environ, resource_variables(checkout, registry.worktree))
    secrets = find_secrets(checkout, registry, env)
    outcome = run(Request(argv_of(command), checkout.root, env, log, SETUP_TIMEOUT_SECONDS, secrets=secrets), waiting)
    if not outcome.passed:
        return describe_failure(command, outcome, log)
    allocator_of(checkout).record_setup(None, was_ready=False)
    return ""
