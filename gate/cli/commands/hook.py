from typer import Typer

from gate.cli.options import Context
from gate.cli.stopping import run_stop_hook

app = Typer(help="Run an agent client's hook. `setup` installs it.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def stop(ctx: Context) -> None:
    """Keep an agent from stopping while its work fails the checks."""
    run_stop_hook(ctx.obj)
