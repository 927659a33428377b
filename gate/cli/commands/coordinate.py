from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, Limit
from gate.cli.views.intents import moment
from gate.ledger.messages import Message
from gate.work.messages import read_inbox, send_message

app = Typer(help="Send and read messages between agents.")


@app.command()
def send(
    ctx: Context,
    message: Annotated[str, Option(help="The text.")],
    to: Annotated[str | None, Option(metavar="ID", help="Id or name. Default: the conflict's other agent.")] = None,
    sender: Annotated[str | None, Option("--from", metavar="ID", help="Default: this worktree's agent.")] = None,
    conflict: Annotated[str | None, Option(metavar="ID", help="The conflict that it is about.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="The changeset that it is about.")] = None,
) -> None:
    """Send a message. The recipient sees it until it is read."""
    sender = ctx.obj.acting_as(sender)
    sent = send_message(
        ctx.obj.workspace, message, to_agent_id=to, from_agent_id=sender, conflict_id=conflict, changeset_id=changeset
    )
    ctx.obj.reply(sent, lambda console, _: console.say("Sent", Styled(f"[{sent.id}]", "dim")))


@app.command()
def inbox(
    ctx: Context,
    agent_id: Annotated[str | None, Argument(metavar="[AGENT]", help="The same as --agent.")] = None,
    agent: AgentId = None,
    limit: Limit = 50,
) -> None:
    """Show your messages and mark them as read."""
    ctx.obj.reply(read_inbox(ctx.obj.workspace, ctx.obj.acting_as(agent_id or agent), limit=limit), _show)


def _show(console: Console, messages: list[Message]) -> None:
    if not messages:
        console.say("No messages.")
    for each in messages:
        about = " ".join(filter(None, (moment(each.created_at), each.conflict_id, each.changeset_id)))
        console.say(Styled(each.from_name, "bold"), Styled(about, "dim"), Styled("" if each.read_at else "new", "cyan"))
        console.quote(each.message, "  | ")
