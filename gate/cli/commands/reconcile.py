from gate.cli.app import Context
from gate.cli.views.landing import show_reconciliation
from gate.landing.reconcile import reconcile

PANEL = "The gate"


def command(ctx: Context) -> None:
    """Fetch, and correct the record by what the target really holds. Merges nothing."""
    ctx.obj.reply(reconcile(ctx.obj.workspace), show_reconciliation)
