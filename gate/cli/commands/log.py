from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.app import Context
from gate.cli.options import Limit
from gate.cli.views.verification import show_log, show_record
from gate.verify.verdicts import Verdict
from gate.verify.verifications import get_verification, list_verifications

PANEL = "The record"
app = Typer()


@app.callback(invoke_without_command=True)
def log(
    ctx: Context,
    intent: Annotated[str | None, Option(metavar="ID", help="Only this intent's.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="Only this changeset's.")] = None,
    verdict: Annotated[Verdict | None, Option(case_sensitive=False, help="Only with this verdict.")] = None,
    before: Annotated[str | None, Option(metavar="ID", help="The next page: those older than this one.")] = None,
    limit: Limit = 20,
) -> None:
    """List past verifications, newest first."""
    if ctx.invoked_subcommand is None:
        found = list_verifications(
            ctx.obj.workspace, intent=intent, changeset=changeset, verdict=verdict, before=before, limit=limit
        )
        ctx.obj.reply(found, show_log)


@app.command()
def show(ctx: Context, id: Annotated[str, Argument(help="A verification's id, or its start.")]) -> None:
    """Show one verification, with its checks' output."""
    ctx.obj.reply(get_verification(ctx.obj.workspace.ledger, id), show_record)
