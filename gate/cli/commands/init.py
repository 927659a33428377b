"""The `init` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from checks.config.registry import FILE_NAME
from checks.text import format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.options import Context

if TYPE_CHECKING:
    from gate.doctor.init import Initialised


def init_command(
    ctx: Context,
    no_trial: Annotated[bool, Option("--no-trial", help="Install and run nothing; register only the tests.")] = False,
) -> None:
    """Find the project's checks and write foremerge.toml."""
    from gate.doctor.init import init

    ctx.obj.reply(init(ctx.obj.workspace, trial=not no_trial), _show)


def _show(console: Console, result: "Initialised") -> None:
    if not result.created:
        console.say(f"{FILE_NAME} already exists, and is unchanged. `foremerge checks list` shows the active checks.")
        return
    for output in dict.fromkeys(check.output_tail for check in result.checks if check.output_tail):
        for check in result.checks:  # a setup that fails gives the same output to each check that needs it
            if check.output_tail == output:
                console.say(Styled(f"{check.name}:", "bold"), check.command)
        console.quote(output, "  | ")
    console.say("Wrote", result.path)
    rows: list[list[Cell]] = [
        [
            Styled("check", "green") if check.registered else Styled("left out", "yellow"),
            check.name,
            check.command,
            Styled(check.note, "dim"),
        ]
        for check in result.checks
    ]
    console.table(rows, indent="  ")
    for path, setup in result.dependencies.items():
        console.say(" ", Styled("needs", "cyan"), f"{path}:", setup)
    if not any(check.registered for check in result.checks):
        console.say("No check was found, so nothing can be VERIFIED yet, and `accept` refuses all work. Either:")
        console.say(
            "  foremerge checks set test -- COMMAND   registers a command that fails when the project is broken"
        )
        console.say("  foremerge checks policy advisory       accepts unchecked work, and records it as UNVERIFIED")
    console.next_step(_next_step(result))


def _next_step(result: "Initialised") -> str:
    registered = [check for check in result.checks if check.registered]
    step = f"commit {FILE_NAME} on {result.trunk or 'the trunk'}"
    if blocked := [check.name for check in registered if not check.could_run]:
        step = (
            f"{format_list(blocked)} could not run, so nothing can be VERIFIED yet. Fix the cause shown above, or the "
            f"`setup` in {FILE_NAME}. Only then {step}"
        )
    elif failing := [check.name for check in registered if check.failed]:
        step = (
            f"{format_list(failing)} did not pass, so nothing can be VERIFIED yet. Fix the cause shown above, or the "
            f"`command` in {FILE_NAME}. Only then {step}"
        )
    then = ", then run `foremerge doctor --fix` and `foremerge verify` in any worktree" if registered else ""
    return f"{step}{then}."
