from gate.cli.app import Context
from gate.cli.options import Name
from gate.cli.views.tasks import show_synced
from gate.tasks.sync import sync

PANEL = "Tasks"


def command(ctx: Context, worktree: Name = None) -> None:
    """Rebase a clean worktree on its parent. On a conflict it changes nothing, and exits 4."""
    ctx.obj.reply(sync(ctx.obj.workspace, worktree), show_synced)
