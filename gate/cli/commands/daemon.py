"""The `daemon` command."""

from typing import Annotated

from typer import Option

from gate.cli.options import Context
from gate.progress import Interrupted


def daemon_command(
    ctx: Context,
    bind: Annotated[str, Option(metavar="HOST:PORT", help="Loopback only. Port 0 picks one.")] = "127.0.0.1:47811",
) -> None:
    """Serve the web board and the JSON API on this machine."""
    from gate.http.daemon import Daemon
    from gate.service.calls import Service

    daemon = Daemon(Service(ctx.obj.cwd, ctx.obj.database), bind)
    listening = daemon.listening
    facts = {"Board": listening.board, "API": f"{listening.url}/openapi.json", "Token": f"in {listening.token_file}"}
    try:
        ctx.obj.reply(listening, lambda console, _: console.table(facts.items()))
        daemon.serve_until_stopped()
    except Interrupted as interruption:  # the normal way to stop; the reply is already printed
        ctx.obj.exit_code = 128 + interruption.signal
