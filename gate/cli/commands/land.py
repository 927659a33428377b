from typing import Annotated

from typer import Argument, Option

from gate.accept.policy import Overrides
from gate.cli.app import Context
from gate.cli.options import AllowFailed, AllowHighConflicts, AllowProtected, AllowUnverified, OverrideReason
from gate.cli.session import OK, REFUSED
from gate.cli.views.landing import show_landing
from gate.landing.selection import Request
from gate.tasks.names import land_named

PANEL = "The gate"


def command(
    ctx: Context,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Tasks, branches, worktree paths or changeset ids.")
    ] = None,
    all: Annotated[bool, Option("--all", help="Land everything that is accepted.")] = False,
    into: Annotated[str | None, Option(metavar="BRANCH", help="Not the task's parent branch or the trunk.")] = None,
    push: Annotated[bool, Option("--push", help="Land on the remote, even if the registry names none.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the order and the text conflicts to expect.")] = False,
    allow_unverified: AllowUnverified = False,
    allow_failed: AllowFailed = False,
    allow_protected: AllowProtected = False,
    allow_high_conflicts: AllowHighConflicts = False,
    override_reason: OverrideReason = None,
) -> None:
    """Merge accepted work, run the checks on the merged tree, and only then move the target.

    With no argument, it accepts this worktree's HEAD first. Exits 4 if something did not land.
    """
    overrides = Overrides(allow_unverified, allow_failed, allow_protected, allow_high_conflicts, override_reason)
    report = land_named(ctx.obj.workspace, names or [], Request((), all, into, push, dry_run, overrides))
    ctx.obj.reply(report, show_landing, OK if report.succeeded else REFUSED)
