from typing import TYPE_CHECKING, Annotated

from typer import Option

from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.progress import Interrupted

if TYPE_CHECKING:
    from gate.http.daemon import Listening

PANEL = "The record"


def command(
    ctx: Context,
    bind: Annotated[str, Option(metavar="HOST:PORT", help="A loopback address. Port 0 takes any free one.")] = (
        "127.0.0.1:47811"
    ),
) -> None:
    """Serve the board and the JSON API on this machine, until Ctrl-C."""
    from gate.http.daemon import Daemon
    from gate.service.calls import Service

    daemon = Daemon(Service(ctx.obj.cwd, ctx.obj.database), bind)
    try:
        ctx.obj.reply(daemon.listening, _show)
        daemon.serve_until_stopped()
    except Interrupted as interruption:  # the usual way to end, and the one document has been printed
        ctx.obj.exit_code = 128 + interruption.signal


def _show(console: Console, listening: "Listening") -> None:
    console.table(
        [
            [Styled("Board", "bold"), Styled(listening.board, "cyan")],
            [Styled("API", "bold"), f"{listening.url}/openapi.json"],
            [Styled("Token", "bold"), f"in {listening.token_file}"],
        ]
    )
