from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gate.cli.app import Context
from gate.work.worktrees import create_worktree

PANEL = "Plans"
app = Typer(help="Make a plain worktree.")


@app.command()
def create(
    ctx: Context,
    branch: Annotated[str, Option(help="The new branch.")],
    path: Annotated[Path, Option(help="The new folder.")],
    base: Annotated[str, Option(metavar="REF", help="Where the branch starts.")] = "HEAD",
) -> None:
    """Make a worktree on a new branch. `foremerge doctor --fix` there installs what its checks need."""
    with ctx.obj.workspace.lock_common_dir():
        made = create_worktree(ctx.obj.workspace, branch, path, base)
    ctx.obj.reply(made, lambda console, _: console.say(f"Made {made.path} on {made.branch}, from {made.base[:8]}"))
