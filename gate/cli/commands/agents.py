"""The commands for agents and their messages: `agent` and `coordinate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, Limit
from gate.cli.views.cells import format_timestamp
from gate.ledger.agents import Agent
from gate.ledger.messages import Message
from gate.work.agents import list_agents, register_agent
from gate.work.messages import read_inbox, send_message

agent_command = Typer(help="Register and list agents.")


@agent_command.command()
def register(
    ctx: Context,
    name: Annotated[str, Option(help="What other agents call it.")],
    model: Annotated[str | None, Option(help="The model that it runs on.")] = None,
    capability: Annotated[list[str] | None, Option(help="What it can do. Repeatable.")] = None,
    worktree: Annotated[Path | None, Option(help="Where it works. Default: here.")] = None,
    no_worktree: Annotated[bool, Option("--no-worktree", help="The agent has no worktree.")] = False,
) -> None:
    """Name a worktree's agent. The default is the folder's name."""
    agent = register_agent(
        ctx.obj.workspace, name, model=model, capabilities=capability or (), worktree=worktree, no_worktree=no_worktree
    )
    ctx.obj.agent_id = agent.id
    ctx.obj.reply(agent, lambda console, _: console.say("Registered", agent.name, Styled(f"[{agent.id}]", "dim")))


@agent_command.command("list")
def list_(ctx: Context, limit: Limit = 100) -> None:
    """List agents, newest first."""
    ctx.obj.reply(list_agents(ctx.obj.workspace, limit), _show_agents)


def _show_agents(console: Console, agents: list[Agent]) -> None:
    rows = ([each.id, each.name, each.model or "", each.worktree or ""] for each in agents)
    console.table(rows, ["ID", "NAME", "MODEL", "WORKTREE"], empty="No agents.")


coordinate_command = Typer(help="Send and read messages between agents.")


@coordinate_command.command()
def send(
    ctx: Context,
    message: Annotated[str, Option(help="The text.")],
    to: Annotated[str | None, Option(metavar="AGENT", help="Default: the conflict's other agent.")] = None,
    sender: Annotated[str | None, Option("--from", metavar="ID", help="Default: this worktree's agent.")] = None,
    conflict: Annotated[str | None, Option(metavar="ID", help="The conflict that it is about.")] = None,
    changeset: Annotated[str | None, Option(metavar="ID", help="The changeset that it is about.")] = None,
) -> None:
    """Send a message. The recipient sees it until it is read."""
    sender = ctx.obj.acting_as(sender)
    about = {"conflict_id": conflict, "changeset_id": changeset}
    sent = send_message(ctx.obj.workspace, message, to_agent_id=to, from_agent_id=sender, **about)
    ctx.obj.reply(sent, lambda console, _: console.say("Sent", Styled(f"[{sent.id}]", "dim")))


@coordinate_command.command()
def inbox(
    ctx: Context,
    agent_id: Annotated[str | None, Argument(metavar="[AGENT]", help="The same as --agent.")] = None,
    agent: AgentId = None,
    limit: Limit = 50,
) -> None:
    """Show your messages and mark them as read."""
    ctx.obj.reply(read_inbox(ctx.obj.workspace, ctx.obj.acting_as(agent_id or agent), limit=limit), _show_messages)


def _show_messages(console: Console, messages: list[Message]) -> None:
    if not messages:
        console.say("No messages.")
    for each in messages:
        about = " ".join(filter(None, (format_timestamp(each.created_at), each.conflict_id, each.changeset_id)))
        console.say(Styled(each.from_name, "bold"), Styled(about, "dim"), Styled("" if each.read_at else "new", "cyan"))
        console.quote(each.message, "  | ")
