"""The `env` command."""

import shlex
from typing import Annotated

from typer import Option

from gate.cli.console import Console
from gate.cli.options import Context
from gate.doctor.resources import WorktreeEnvironment, show_environment


def env_command(
    ctx: Context,
    teardown: Annotated[bool, Option("--teardown", help="Run this worktree's teardown instead.")] = False,
) -> None:
    """Print this worktree's id, ports and variables for a shell.

    To load them: `eval "$(foremerge env)"`. They come from the `[worktree]` table of the trunk's foremerge.toml.
    """
    ctx.obj.reply(show_environment(ctx.obj.workspace, teardown=teardown), _show_teardown if teardown else _show_exports)


def _show_exports(console: Console, result: WorktreeEnvironment) -> None:
    for name, value in result.variables.items():
        console.quote(f"export {name}={shlex.quote(value)}")


def _show_teardown(console: Console, result: WorktreeEnvironment) -> None:
    console.say("The teardown has run." if result.torn_down else "There is nothing to tear down.")
