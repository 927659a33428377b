from typing import Annotated

from typer import Argument, Option

from checks.errors import GateError
from gate.cli.app import Context
from gate.cli.options import Limit
from gate.cli.views.verification import show_log, show_record
from gate.ledger.changesets import Changeset
from gate.verify.verdicts import Verdict
from gate.verify.verifications import get_verification, list_verifications

PANEL = "The record"


def command(
    ctx: Context,
    name: Annotated[str | None, Argument(help="Only this task's, branch's, worktree's or changeset's.")] = None,
    id: Annotated[str | None, Argument(hidden=True, metavar="")] = None,
    intent: Annotated[str | None, Option(metavar="ID", help="Only this intent's.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="Only this changeset's.")] = None,
    verdict: Annotated[Verdict | None, Option(case_sensitive=False, help="Only with this verdict.")] = None,
    before: Annotated[str | None, Option(metavar="ID", help="The next page: those older than this one.")] = None,
    limit: Limit = 20,
) -> None:
    """List past verifications, newest first. `log show ID` shows one, with its checks' output."""
    if (name == "show") != (id is not None):
        raise GateError("USAGE", "Use `log [NAME]`, or `log show ID`")
    workspace, worktree = ctx.obj.workspace, None
    if id is not None:
        ctx.obj.reply(get_verification(workspace.ledger, id), show_record)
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
