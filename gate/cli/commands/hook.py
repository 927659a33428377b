from typer import Typer

from gate.cli.app import Context
from gate.cli.stopping import run_stop_hook

PANEL = "Agent clients"
app = Typer(help="What agent clients call; `setup` wires it.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def stop(ctx: Context) -> None:
    """Read a client's stop event on stdin, and block the stop if the worktree holds work that fails."""
    run_stop_hook(ctx.obj)
