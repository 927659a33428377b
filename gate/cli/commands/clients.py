"""The commands for agent clients: `setup`, and the `hook` and `mcp` that it installs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.hooks import run_start_hook, run_stop_hook
from gate.cli.options import Context, DryRun
from gate.clients.setup import Setup, set_up
from gate.clients.supported import CLIENTS, ClientName
from gate.clients.variables import drop_unset_variables


def setup_command(
    ctx: Context,
    client: Annotated[Literal[ClientName, "all"], Argument(metavar="CLIENT", help=f"{', '.join(CLIENTS)} or all.")],
    force: Annotated[bool, Option("--force", help="Replace a skill or a command that was edited.")] = False,
    dry_run: DryRun = False,
    skip_mcp: Annotated[bool, Option("--skip-mcp", help="Do not add the MCP server.")] = False,
) -> None:
    """Add the MCP server, skill and hooks to an agent client."""
    clients = [each for each in CLIENTS.values() if client in (each.name, "all")]
    ctx.obj.reply(set_up(ctx.obj.workspace, clients, force=force, dry_run=dry_run, skip_mcp=skip_mcp), _show_setup)


def _show_setup(console: Console, setup: Setup) -> None:
    styles = {"added": "green", "updated": "green", "unchanged": "dim", "kept": "yellow"}
    console.table([Styled(step.action, styles[step.action]), step.client, step.part, step.path] for step in setup.steps)
    actions = {step.action for step in setup.steps}
    if "kept" in actions:
        console.say("The kept files were edited. `--force` replaces them.")
    for note in setup.notes:
        console.say(note)
    if setup.dry_run:
        console.say("This was a dry run: nothing was written.")
    elif actions & {"added", "updated"}:
        console.next_step("Commit these files on the trunk, so that every worktree has them.")


hook_command = Typer(help="Run an agent client's hook. `setup` installs it.")
_ANY_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


@hook_command.command(context_settings=_ANY_ARGUMENTS)
def start(ctx: Context) -> None:
    """Tell an agent whether its worktree is ready, and what to run."""
    run_start_hook(ctx.obj)


@hook_command.command(context_settings=_ANY_ARGUMENTS)
def stop(ctx: Context) -> None:
    """Keep an agent from stopping while its work fails the checks."""
    run_stop_hook(ctx.obj)


def mcp_command(ctx: Context) -> None:
    """Run the MCP server on stdin and stdout."""
    from gate.mcp.server import serve
    from gate.service.calls import Service

    drop_unset_variables()
    serve(Service(ctx.obj.cwd, ctx.obj.database), follow_roots=ctx.obj.cwd.absolute() == Path.cwd())
