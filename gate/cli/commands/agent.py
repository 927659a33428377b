from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import Context, Limit
from gate.ledger.agents import Agent
from gate.work.agents import list_agents, register_agent

app = Typer(help="Register and list agents.")


@app.command()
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


@app.command("list")
def list_(ctx: Context, limit: Limit = 100) -> None:
    """List agents, newest first."""
    ctx.obj.reply(list_agents(ctx.obj.workspace, limit), _show)


def _show(console: Console, agents: list[Agent]) -> None:
    rows = ([each.id, each.name, each.model or "", each.worktree or ""] for each in agents)
    console.table(rows, ["ID", "NAME", "MODEL", "WORKTREE"], empty="No agents.")
