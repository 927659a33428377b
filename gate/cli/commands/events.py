from typing import Annotated

from typer import Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import Context, Limit
from gate.cli.session import BROKEN, OK
from gate.ledger import verifications
from gate.ledger.events import Audit, Event, list_events

app = Typer(help="List the ledger's events, or check them for tampering.")


@app.command("list")
def list_(
    ctx: Context, after_seq: Annotated[int, Option(help="Start after this event.")] = 0, limit: Limit = 100
) -> None:
    """List events, oldest first."""
    ctx.obj.reply(list_events(ctx.obj.workspace.ledger, after_seq, limit), _show_events)


@app.command()
def audit(ctx: Context) -> None:
    """Check the ledger for altered or removed records.

    Exits 5 if an event or a verification was altered or removed.
    """
    result = verifications.audit(ctx.obj.workspace.ledger)
    ctx.obj.reply(result, _show_audit, OK if result.valid else BROKEN)


def _show_events(console: Console, events: list[Event]) -> None:
    console.table(([str(each.seq), each.at, each.kind, each.subject] for each in events), ["SEQ", "AT", "KIND", "OF"])


def _show_audit(console: Console, result: Audit) -> None:
    if result.valid:
        console.say(Styled("Intact:", "green"), f"{result.events} events", Styled(result.head or "", "dim"))
    else:
        console.say(Styled("Broken:", "red"), result.problem or "")
