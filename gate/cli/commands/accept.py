from gate.accept.policy import Overrides
from gate.cli.app import Context
from gate.cli.options import (
    AllowFailed,
    AllowHighConflicts,
    AllowProtected,
    AllowUnverified,
    Clean,
    Name,
    OverrideReason,
)
from gate.cli.views.acceptance import show_acceptance
from gate.tasks.names import accept_named

PANEL = "The gate"


def command(
    ctx: Context,
    name: Name = None,
    clean: Clean = False,
    allow_unverified: AllowUnverified = False,
    allow_failed: AllowFailed = False,
    allow_protected: AllowProtected = False,
    allow_high_conflicts: AllowHighConflicts = False,
    override_reason: OverrideReason = None,
) -> None:
    """Verify this worktree's HEAD and, if it passes, pin it as accepted. Merges nothing."""
    overrides = Overrides(allow_unverified, allow_failed, allow_protected, allow_high_conflicts, override_reason)
    ctx.obj.reply(accept_named(ctx.obj.workspace, name, overrides, clean=clean), show_acceptance)
