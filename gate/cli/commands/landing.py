"""The commands that land work: `accept`, `land` and `reconcile`."""

from typing import Annotated

from typer import Argument, Option

from gate.accept.policy import Overrides
from gate.cli.landing import run_land
from gate.cli.options import NAME_OR_HERE_HELP, Clean, Context, Name, with_overrides
from gate.cli.views.changesets import show_acceptance
from gate.cli.views.landing import show_reconciliation
from gate.landing.reconcile import reconcile
from gate.landing.selection import Request
from gate.tasks.names import accept_named


@with_overrides
def accept_command(ctx: Context, name: Name = None, clean: Clean = False, *, overrides: Overrides) -> None:
    """Verify a commit and mark it ready to land. Merges nothing."""
    ctx.obj.reply(accept_named(ctx.obj.workspace, name, overrides, clean=clean), show_acceptance)


@with_overrides
def land_command(
    ctx: Context,
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help=NAME_OR_HERE_HELP)] = None,
    all: Annotated[bool, Option("--all", help="Land everything that is accepted.")] = False,
    into: Annotated[str | None, Option(metavar="BRANCH", help="Default: the task's parent, or the trunk.")] = None,
    push: Annotated[bool, Option("--push", help="Land on the remote, even if foremerge.toml names none.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the merge order and expected conflicts.")] = False,
    *,
    overrides: Overrides,
) -> None:
    """Merge accepted work if the merged result passes the checks.

    A worktree's HEAD is accepted first. Exits 4 if something did not land.
    """
    request = Request(all=all, into=into, push=push, dry_run=dry_run, overrides=overrides)
    run_land(ctx.obj, names or [], request)


def reconcile_command(ctx: Context) -> None:
    """Fetch, and update the ledger to match the target branches."""
    ctx.obj.reply(reconcile(ctx.obj.workspace), show_reconciliation)
