from typing import Annotated

from typer import Option, Typer

from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.cli.options import Limit
from gate.cli.session import BROKEN, OK
from gate.ledger import verifications
from gate.ledger.events import Audit, Event, list_events

PANEL = "The record"
app = Typer(help="Read and audit the hash-chained events.")


@app.command("list")
def list_(
    ctx: Context, after_seq: Annotated[int, Option(help="Start after this event.")] = 0, limit: Limit = 100
) -> None:
    """List events, oldest first."""
    ctx.obj.reply(list_events(ctx.obj.workspace.ledger, after_seq, limit), _show_events)


@app.command()
def audit(ctx: Context) -> None:
    """Check that no event or verification was altered or removed. Exits 5 if one was."""
    result = verifications.audit(ctx.obj.workspace.ledger)
    ctx.obj.reply(result, _show_audit, OK if result.valid else BROKEN)


def _show_events(console: Console, events: list[Event]) -> None:
    console.table(([str(each.seq), each.at, each.kind, each.subject] for each in events), ["SEQ", "AT", "KIND", "OF"])


def _show_audit(console: Console, result: Audit) -> None:
    if result.valid:
        console.say(Styled("Intact:", "green"), f"{result.events} events", Styled(result.head or "", "dim"))
    else:
        console.say(Styled("Broken:", "red"), result.problem or "")
