"""The `doctor` command."""

from typing import Annotated

from typer import Option

from checks.text import count
from gate.cli.console import Cell, Console, Styled
from gate.cli.options import Context
from gate.cli.session import OK, UNVERIFIED
from gate.cli.views.findings import show_findings
from gate.clients.supported import CLIENTS, ClientName
from gate.doctor.doctor import Health, doctor


def doctor_command(
    ctx: Context,
    everywhere: Annotated[bool, Option("--all", help="Check every worktree.")] = False,
    fix: Annotated[bool, Option("--fix", help="Copy, install and generate what is missing or stale.")] = False,
    client: Annotated[ClientName | None, Option(metavar="NAME", help="Also check this client's setup.")] = None,
) -> None:
    """Find or fix what keeps checks from running in a worktree.

    Runs no check. Exits 0 if every check is ready, and 3 otherwise.
    """
    health = doctor(ctx.obj.workspace, fix=fix, everywhere=everywhere)
    if client:
        from gate.clients.diagnose import client_findings

        problems = client_findings(ctx.obj.workspace, CLIENTS[client])
        ctx.obj.progress.step(CLIENTS[client].title, "failed" if problems else "done", "" if problems else "set up")
        health.findings += problems
        health.ready = health.ready and not problems
    ctx.obj.reply(health, _show_all if everywhere else _show, OK if health.ready else UNVERIFIED)


def _show(console: Console, health: Health) -> None:
    _show_fixed(console, health)
    show_findings(console, health.findings, health.worktrees[0].path)
    states = list(health.worktrees[0].checks.values())
    if not health.ready:
        blocked = len(states) - states.count("ready")
        console.say(Styled("Not ready", "yellow"), f"({blocked} of {count(len(states), 'check')})" if blocked else "")
    elif states:
        console.say(Styled("Ready", "green"), f"({count(len(states), 'check')})")
    else:
        console.say(
            Styled("Ready", "green"), "but no check is registered. `foremerge init` finds the project's checks."
        )


def _show_all(console: Console, health: Health) -> None:
    _show_fixed(console, health)
    for path in dict.fromkeys(finding.worktree for finding in health.findings):
        console.say(Styled(path or "The repository", "bold"))
        show_findings(console, [finding for finding in health.findings if finding.worktree == path], path)
        console.say()
    rows: list[list[Cell]] = [
        [each.path, each.branch or "(detached)", *map(_state, each.checks.values())] for each in health.worktrees
    ]
    if rows:
        console.table(rows, ["WORKTREE", "BRANCH", *health.worktrees[0].checks])
    ready = sum(each.ready for each in health.worktrees)
    console.say(f"{ready} of {count(len(rows), 'worktree')} ready")


def _show_fixed(console: Console, health: Health) -> None:
    for action in health.fixed:
        console.say(Styled("done:", "green"), action)


def _state(state: str) -> Styled:
    return Styled(state, "green" if state == "ready" else "yellow")
