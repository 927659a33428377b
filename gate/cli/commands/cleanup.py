import sys
from typing import Annotated

from typer import Option, confirm

from checks.text import count
from gate.cli.app import Context
from gate.cli.console import Console
from gate.cli.launching import can_ask
from gate.cli.views.tasks import show_cleanup
from gate.tasks.cleanup import cleanup

PANEL = "Tasks"


def command(
    ctx: Context,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be done.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Remove the tasks' worktrees whose content has landed, and say why each other one is kept."""
    agreed = None
    if can_ask(ctx.obj) and not (dry_run or yes):
        plan = cleanup(ctx.obj.workspace, dry_run=True)
        agreed = {each.worktree for each in plan.results if each.action != "kept"}
        show_cleanup(Console(sys.stdout), plan)
        if not agreed or not confirm(f"Remove {count(len(agreed), 'worktree')}?", err=True):
            return
    ctx.obj.reply(cleanup(ctx.obj.workspace, dry_run=dry_run, only=agreed), show_cleanup)
