from gate.cli.app import Context
from gate.cli.views.worktrees import show_listing
from gate.reports.worktrees import list_worktrees

PANEL = "Tasks"


def command(ctx: Context) -> None:
    """Show every worktree: what is uncommitted, its last verdict, and whether it would merge or has landed."""
    ctx.obj.reply(list_worktrees(ctx.obj.workspace), show_listing)
