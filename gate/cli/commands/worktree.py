"""The `worktree` command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gate.cli.options import Context
from gate.work.worktrees import create_worktree

worktree_command = Typer(help="Create a worktree without a task or an agent.")


@worktree_command.command()
def create(
    ctx: Context,
    branch: Annotated[str, Option(help="The new branch.")],
    path: Annotated[Path, Option(help="The new folder.")],
    base: Annotated[str, Option(metavar="REF", help="Where the branch starts.")] = "HEAD",
) -> None:
    """Create a worktree on a new branch.

    Run `foremerge doctor --fix` there to install what the checks need.
    """
    with ctx.obj.workspace.lock_common_dir():
        made = create_worktree(ctx.obj.workspace, branch, path, base)
    ctx.obj.reply(made, lambda console, _: console.say(f"Created {made.path} on {made.branch}, from {made.base[:8]}"))
