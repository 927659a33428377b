from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.cli.options import Limit
from gate.cli.plan_options import AgentId
from gate.cli.views.plans import moment
from gate.ledger.messages import Message
from gate.work.messages import read_inbox, send_message

PANEL = "Plans"
app = Typer(help="Write to another agent, and read what others wrote.")


@app.command()
def send(
    ctx: Context,
    message: Annotated[str, Option(help="The text.")],
    to: Annotated[
        str | None, Option(metavar="ID", help="An id or a name. Default: the conflict's other party.")
    ] = None,
    sender: Annotated[str | None, Option("--from", metavar="ID", help="Default: this worktree's agent.")] = None,
    conflict: Annotated[str | None, Option(metavar="ID", help="The conflict that it is about.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="The changeset that it is about.")] = None,
) -> None:
    """Send a message. It comes with every reply to its recipient until it is read."""
    sent = send_message(
        ctx.obj.workspace,
        message,
        to_agent_id=to,
        from_agent_id=ctx.obj.acting_as(sender),
        conflict_id=conflict,
        changeset_id=changeset,
    )
    ctx.obj.reply(sent, lambda console, _: console.say("Sent", Styled(f"[{sent.id}]", "dim")))


@app.command()
def inbox(
    ctx: Context,
    agent_id: Annotated[str | None, Argument(metavar="[AGENT]", help="The same as --agent.")] = None,
    agent: AgentId = None,
    limit: Limit = 50,
) -> None:
    """Read your messages, which marks them as read."""
    ctx.obj.reply(read_inbox(ctx.obj.workspace, ctx.obj.acting_as(agent_id or agent), limit=limit), _show)


def _show(console: Console, messages: list[Message]) -> None:
    if not messages:
        console.say("No messages.")
    for each in messages:
        about = " ".join(filter(None, (moment(each.created_at), each.conflict_id, each.changeset_id)))
        console.say(Styled(each.from_name, "bold"), Styled(about, "dim"), Styled("" if each.read_at else "new", "cyan"))
        console.quote(each.message, "  | ")
