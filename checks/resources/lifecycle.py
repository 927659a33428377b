"""Says when the `[worktree]` setup and teardown are due."""

from checks.config.registry import WORKTREE_SETUP, Registry
from checks.files.checkout import Checkout
from checks.findings import Finding, Fix, blocker
from checks.resources.variables import allocator_of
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
