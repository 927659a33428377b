"""What the commands that start agents and remove worktrees share."""

import sys
from typing import Annotated

from typer import Option, confirm

from checks.errors import GateError
from gate.cli.console import Console, Styled
from gate.cli.session import OK, REFUSED, UNVERIFIED, Session
from gate.cli.views.tasks import show_opening, show_run
from gate.clients.catalogue import ClientName
from gate.tasks.run import Launch, TaskRun

Agent = Annotated[ClientName | None, Option("--agent", help="Default: the `agent` setting, else the one installed.")]
NoMerge = Annotated[bool, Option("--no-merge", help="Leave the work in its worktree when the agent exits.")]


def split_words(words: list[str] | None) -> tuple[str | None, str | None, list[str]]:
    """The name, the prompt and the command. The parser drops `--`, so its place is read from the command line."""
    words = words or []
    argv = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    own = words[: len(words) - len(argv)]
    if len(own) > 2:
        raise GateError("USAGE", f"Unexpected argument {own[2][:80]!r}", "Quote the prompt. A command goes after `--`.")
    name, prompt, *_ = *own, None, None
    return name, prompt, argv


def launch_for(session: Session, client: str | None, argv: list[str], *, no_merge: bool) -> Launch:
    if client and argv:
        raise GateError("USAGE", "Pass --agent or a command after `--`, not both")

    def proceed(run: TaskRun) -> bool:
        session.progress.clear()
        console = Console(sys.stderr)
        show_opening(console, run)
        # A full-screen agent would wipe the warning before anybody had read it.
        has_warning = not run.ready or any(conflict.severity == "HIGH" for conflict in run.conflicts)
        if has_warning and can_ask(session) and not confirm(f"Start {run.agent} anyway?", default=True, err=True):
            return False
        console.say(Styled(f"Starting {run.agent}", "dim"))
        return True

    return Launch(client, argv, not no_merge, session.json, proceed)


def reply_with_run(session: Session, run: TaskRun) -> None:
    if run.agent_exit_code is None:
        code = OK if run.ready else UNVERIFIED
    else:
        code = REFUSED if run.not_merged or (run.merge and not run.merge.landed) else OK
    session.reply(run, show_run, code, shown={conflict.id for conflict in run.conflicts})


def can_ask(session: Session) -> bool:
    return not session.json and sys.stdin.isatty() and sys.stderr.isatty()
