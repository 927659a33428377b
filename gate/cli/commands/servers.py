"""The commands that run a server: `daemon` and `mcp`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gate.cli.console import Console, Styled
from gate.cli.options import Context
from gate.progress import Interrupted

if TYPE_CHECKING:
    from gate.http.daemon import Listening


def daemon_command(
    ctx: Context,
    bind: Annotated[str, Option(metavar="HOST:PORT", help="Loopback only. Port 0 picks one.")] = "127.0.0.1:47811",
) -> None:
    """Serve the web board and the JSON API on this machine."""
    from gate.http.daemon import Daemon
    from gate.service.calls import Service

    daemon = Daemon(Service(ctx.obj.cwd, ctx.obj.database), bind)
    try:
        ctx.obj.reply(daemon.listening, _show)
        daemon.serve_until_stopped()
    except Interrupted as interruption:  # the normal way to stop; the reply is already printed
        ctx.obj.exit_code = 128 + interruption.signal


def _show(console: Console, listening: "Listening") -> None:
    console.say(Styled("Board ", "bold"), Styled(listening.board, "cyan"))
    console.say(Styled("API   ", "bold"), f"{listening.url}/openapi.json")
    console.say(Styled("Token ", "bold"), f"in {listening.token_file}")


def mcp_command(ctx: Context) -> None:
    """Run the MCP server on stdin and stdout."""
    from gate.mcp.server import serve
    from gate.service.calls import Service

    serve(Service(ctx.obj.cwd, ctx.obj.database))
