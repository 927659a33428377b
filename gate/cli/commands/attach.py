from typing import Annotated

from typer import Argument

from gate.cli.app import Context
from gate.cli.launching import Agent, NoMerge, launch_for, reply_with_run, split_words
from gate.tasks.run import attach

PANEL = "Tasks"


def command(
    ctx: Context,
    words: Annotated[
        list[str] | None, Argument(metavar="[NAME] [PROMPT] [-- ARGV...]", help="Default: this worktree's task.")
    ] = None,
    agent: Agent = None,
    no_merge: NoMerge = False,
) -> None:
    """Start a task's agent again, and land its work when it exits."""
    name, prompt, argv = split_words(words)
    how = launch_for(ctx.obj, agent, argv, no_merge=no_merge)
    reply_with_run(ctx.obj, attach(ctx.obj.workspace, name, prompt, how))
