"""Builds the Typer application, with no more commands in it than this call needs."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from checks.errors import GateError
from gate.cli import commands
from gate.cli.session import Session
from gate.progress import Interrupted

_FIRST_IN_HELP = ("init", "doctor", "verify", "accept", "land", "task", "status", "intent")


class Context(typer.Context):
    """Annotates a command's first parameter."""

    obj: Session


def _root(
    json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    cwd: Annotated[Path | None, typer.Option(help="Work as if started in this folder.")] = None,
    database: Annotated[Path | None, typer.Option(help="Use this ledger file.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A gate for coding agents in Git worktrees: it runs the trunk's checks itself and records the verdict.

    --json, --cwd and --database may stand before or after a command.
    """
    # The options are here for the help and for completion. `main` has already taken them.


def run_command(session: Session, arguments: list[str]) -> None:
    names = sorted(name[:-3] for name in os.listdir(commands.__path__[0]) if name.endswith(".py") and name[0] != "_")
    names.sort(key=lambda name: _FIRST_IN_HELP.index(name) if name in _FIRST_IN_HELP else len(_FIRST_IN_HELP))
    wanted = [name for name in arguments[:1] if name in names]
    app = typer.Typer(callback=_root, add_completion=not wanted, rich_markup_mode="markdown")
    for name in wanted or names:
        module = import_module(f"{commands.__name__}.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=module.PANEL)
        else:
            app.command(name, rich_help_panel=module.PANEL)(module.command)
    program = "fmg" if Path(sys.argv[0]).name == "fmg" else "foremerge"
    command = typer.main.get_command(app)
    if not arguments and f"_{program.upper()}_COMPLETE" in os.environ:
        command.main(prog_name=program)
    try:
        # Not `main`, which would turn Ctrl-C, SIGTERM and a closed pipe into exit codes of its own.
        context = command.make_context(
            program, arguments or ["--help"], obj=session, help_option_names=["-h", "--help"]
        )
        with context:
            command.invoke(context)
    except typer.Exit as stop:
        session.exit_code = stop.exit_code
    except typer.Abort:
        raise Interrupted from None
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", program)
        raise GateError("USAGE", error.format_message(), f"See `{path} --help`.") from None
