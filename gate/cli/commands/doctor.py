from gate.acceptance.doctor import Health, doctor
from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.cli.session import OK, UNVERIFIED
from gate.cli.views.findings import show_findings

PANEL = "The gate"


def command(ctx: Context) -> None:
    """Find what would keep a check from running on this worktree's code. Runs no check."""
    health = doctor(ctx.obj.workspace)
    ctx.obj.reply(health, _show, OK if health.ready else UNVERIFIED)


def _show(console: Console, health: Health) -> None:
    show_findings(console, health.findings)
    console.say(Styled("Ready", "green") if health.ready else Styled("Not ready", "yellow"))
