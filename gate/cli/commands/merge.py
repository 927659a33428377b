from typing import Annotated

from typer import Option

from gate.cli.app import Context
from gate.cli.options import Name
from gate.cli.session import OK, REFUSED
from gate.cli.views.tasks import show_merge
from gate.tasks.merge import merge

PANEL = "Tasks"


def command(
    ctx: Context,
    worktree: Name = None,
    no_cleanup: Annotated[bool, Option("--no-cleanup", help="Keep the worktree and its branch.")] = False,
    into: Annotated[str | None, Option(metavar="BRANCH", help="Land here. That makes it the task's parent.")] = None,
) -> None:
    """Accept a worktree's work, land it in its parent, and clean up. Exits as `land` does."""
    merged = merge(ctx.obj.workspace, worktree, cleanup=not no_cleanup, into=into)
    ctx.obj.reply(merged, show_merge, OK if merged.landed else REFUSED)
