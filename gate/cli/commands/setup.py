from typing import Annotated, Literal

from typer import Argument, Option

from gate.cli.app import Context
from gate.cli.console import Cell, Console, Styled
from gate.clients.catalogue import CLIENTS, ClientName
from gate.clients.setup import Setup, set_up

PANEL = "Agent clients"


def command(
    ctx: Context,
    client: Annotated[Literal[ClientName, "all"], Argument(help="The client to set up.")],
    force: Annotated[bool, Option("--force", help="Replace a skill or a command that was edited.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change.")] = False,
    skip_mcp: Annotated[bool, Option("--skip-mcp", help="Leave the MCP server out.")] = False,
) -> None:
    """Give an agent client the MCP server, a skill and the stop hook, in this project's files."""
    clients = [each for each in CLIENTS.values() if client in (each.name, "all")]
    ctx.obj.reply(set_up(ctx.obj.workspace, clients, force=force, dry_run=dry_run, skip_mcp=skip_mcp), _show)


def _show(console: Console, setup: Setup) -> None:
    styles = {"added": "green", "updated": "green", "unchanged": "dim", "kept": "yellow"}
    rows: list[list[Cell]] = [
        [Styled(step.action, styles[step.action]), step.client, step.part, step.path] for step in setup.steps
    ]
    console.table(rows)
    actions = {step.action for step in setup.steps}
    if "kept" in actions:
        console.say("What is kept differs from ours. `--force` replaces it.")
    for note in setup.notes:
        console.say(note)
    if setup.dry_run:
        console.say("This was a dry run: nothing was written.")
    elif actions & {"added", "updated"}:
        console.say(Styled("Next:", "bold"), "Commit these files on the trunk, so that every worktree has them.")
