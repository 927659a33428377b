"""The commands that report on work: `log`, `list`, `status`, `graph` and `events`."""

from typing import Annotated

from typer import Argument, Option, Typer

from checks.errors import GateError
from gate.cli.console import Console, Styled
from gate.cli.options import NAME_HELP, Context, Limit
from gate.cli.session import BROKEN, OK
from gate.cli.views.graph import show_dot, show_outline
from gate.cli.views.verification import show_log, show_record
from gate.ledger import verifications
from gate.ledger.changesets import Changeset
from gate.ledger.events import Audit, Event, list_events
from gate.reports.graph import work_graph
from gate.verify.verdicts import Verdict
from gate.verify.verifications import get_verification, list_verifications

_VERDICT_HELP = "Only VERIFIED, FAILED or UNVERIFIED."
_LOG_HELP = f"NAME: {NAME_HELP} Default: all work. `show ID` prints one verification with its checks' output."


def log_command(
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="[NAME | show ID]", help=_LOG_HELP)] = None,
    intent: Annotated[str | None, Option(metavar="ID", help="Only this intent's.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="Only this changeset's.")] = None,
    verdict: Annotated[Verdict | None, Option(case_sensitive=False, metavar="WORD", help=_VERDICT_HELP)] = None,
    before: Annotated[str | None, Option(metavar="ID", help="Only those older than this verification.")] = None,
    limit: Limit = 20,
) -> None:
    """List past verifications, or show one with `log show ID`."""
    name, ids = (words[0], words[1:]) if words else (None, [])
    if len(ids) != (1 if name == "show" else 0):
        raise GateError("USAGE", "Use `log [NAME]`, or `log show ID`")
    workspace, worktree = ctx.obj.workspace, None
    if ids:
        ctx.obj.reply(get_verification(workspace.ledger, ids[0]), show_record)
        return
    if name is not None:
        from gate.tasks.names import find_work

        work = find_work(workspace, name)
        if not isinstance(work, Changeset):
            worktree = str(work.root)
        elif work.id.removeprefix("chg_").startswith(name.removeprefix("chg_")):
            changeset = work.id
        else:  # a branch that has no worktree any more
            intent = work.intent_id
    found = list_verifications(
        workspace, intent=intent, changeset=changeset, verdict=verdict, worktree=worktree, before=before, limit=limit
    )
    ctx.obj.reply(found, show_log)


def list_command(ctx: Context) -> None:
    """List worktrees, with what needs a person first."""
    from gate.cli.views.worktrees import show_listing
    from gate.reports.worktrees import list_worktrees

    ctx.obj.reply(list_worktrees(ctx.obj.workspace), show_listing)


def status_command(ctx: Context, limit: Limit = 12) -> None:
    """Show agents, intents, claims and open conflicts."""
    from gate.cli.views.status import MAX_SHOWN, show_status
    from gate.reports.status import fleet_status

    status = fleet_status(ctx.obj.workspace, limit)
    ctx.obj.reply(status, show_status, shown={conflict.id for conflict in status.conflicts[:MAX_SHOWN]})


def graph_command(
    ctx: Context, dot: Annotated[bool, Option("--dot", help="Print Graphviz DOT.")] = False, limit: Limit = 100
) -> None:
    """Show how agents, intents and changesets are related."""
    ctx.obj.reply(work_graph(ctx.obj.workspace, limit), show_dot if dot else show_outline)


events_command = Typer(help="List the ledger's events, or check them for tampering.")


@events_command.command("list")
def list_(ctx: Context, after_seq: Annotated[int, Option(help="Start after SEQ.")] = 0, limit: Limit = 100) -> None:
    """List events, oldest first."""
    ctx.obj.reply(list_events(ctx.obj.workspace.ledger, after_seq, limit), _show_events)


@events_command.command()
def audit(ctx: Context) -> None:
    """Check the ledger for altered or removed records.

    Exits 5 if an event or a verification was altered or removed.
    """
    result = verifications.audit(ctx.obj.workspace.ledger)
    ctx.obj.reply(result, _show_audit, OK if result.valid else BROKEN)


def _show_events(console: Console, events: list[Event]) -> None:
    rows = ([str(each.seq), each.at, each.kind, each.subject] for each in events)
    console.table(rows, ["SEQ", "AT", "KIND", "SUBJECT"])


def _show_audit(console: Console, result: Audit) -> None:
    if result.valid:
        console.say(Styled("Intact:", "green"), f"{result.events} events", Styled(result.head or "", "dim"))
    else:
        console.say(Styled("Broken:", "red"), result.problem or "")
