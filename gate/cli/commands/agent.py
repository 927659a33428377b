from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.cli.options import Limit
from gate.ledger.agents import Agent
from gate.work.agents import list_agents, register_agent

PANEL = "Plans"
app = Typer(help="Register and list agents.")


@app.command()
def register(
    ctx: Context,
    name: Annotated[str, Option(help="What other agents call it.")],
    model: Annotated[str | None, Option(help="The model behind it.")] = None,
    capability: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    worktree: Annotated[Path | None, Option(help="Where it works. Default: here.")] = None,
    no_worktree: Annotated[bool, Option("--no-worktree", help="It works in none.")] = False,
) -> None:
    """Give a name to whoever works in a worktree. An agent that skips this is named after the folder."""
    agent = register_agent(
        ctx.obj.workspace, name, model=model, capabilities=capability or (), worktree=worktree, no_worktree=no_worktree
    )
    ctx.obj.agent_id = agent.id
    ctx.obj.reply(agent, lambda console, _: console.say("Registered", agent.name, Styled(f"[{agent.id}]", "dim")))


@app.command("list")
def list_(ctx: Context, limit: Limit = 100) -> None:
    """List agents, newest first."""
    ctx.obj.reply(list_agents(ctx.obj.workspace, limit), _show)


def _show(console: Console, agents: list[Agent]) -> None:
    if not agents:
        console.say("No agents.")
        return
    rows = ([each.id, each.name, each.model or "", each.worktree or ""] for each in agents)
    console.table(rows, ["ID", "NAME", "MODEL", "WORKTREE"])
