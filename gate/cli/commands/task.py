from typing import Annotated

from typer import Argument, Option

from checks.errors import GateError
from gate.cli.app import Context
from gate.cli.launching import Agent, NoMerge, launch_for, reply_with_run, split_words
from gate.cli.plan_options import Scopes, scopes_from
from gate.tasks.run import start_task

PANEL = "Tasks"


def command(
    ctx: Context,
    words: Annotated[list[str], Argument(metavar="NAME [PROMPT] [-- ARGV...]", help="ARGV runs in place of a client.")],
    scope: Scopes = None,
    agent: Agent = None,
    no_merge: NoMerge = False,
    no_launch: Annotated[bool, Option("--no-launch", help="Make the worktree ready, and start nothing.")] = False,
) -> None:
    """Give an agent a ready worktree, and land its work through the gate when it exits.

    In ARGV, the word {prompt} stands for the context and the prompt.
    """
    name, prompt, argv = split_words(words)
    if name is None:
        raise GateError("USAGE", "The task needs a name, before any `--`", "See `foremerge task --help`.")
    if no_launch and (agent or argv):
        raise GateError(
            "USAGE", "--no-launch starts no agent", f"Name it later: foremerge attach {name} --agent CLIENT"
        )
    how = None if no_launch else launch_for(ctx.obj, agent, argv, no_merge=no_merge)
    reply_with_run(ctx.obj, start_task(ctx.obj.workspace, name, prompt, scopes_from(scope), how))
