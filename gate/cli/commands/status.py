from gate.cli.app import Context
from gate.cli.options import Limit
from gate.cli.views.status import MAX_SHOWN, show_status
from gate.reports.status import fleet_status

PANEL = "The record"


def command(ctx: Context, limit: Limit = 12) -> None:
    """Show agents, work by state, last verdicts, claims and open conflicts on one screen."""
    status = fleet_status(ctx.obj.workspace, limit)
    ctx.obj.reply(status, show_status, shown={conflict.id for conflict in status.conflicts[:MAX_SHOWN]})
