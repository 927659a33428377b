"""Lists the commands, and builds a Typer application with only those that this call needs."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from checks.errors import GateError
from gate.cli.session import Session
from gate.progress import Interrupted

# The groups of `--help`, in order. Command NAME is `NAME_command` in commands/NAME.py or in a shared module:
# a function, or a Typer if it has subcommands. The first line of its help is its summary, and must fit in 64 columns.
GROUPS = {
    "Everyday commands, in order of use": (
        "init setup task list attach sync doctor verify review accept land merge cleanup"
    ),
    "Inspect and maintain": "status log checks reconcile daemon drop env graph events",
    "Coordination protocol, mostly for agents": "agent intent work conflicts assess coordinate changeset worktree",
    "Called by agent clients": "mcp hook",
}
_SHARED_MODULES = {
    "tasks": ("task", "attach", "merge", "sync", "drop", "cleanup"),
    "landing": ("accept", "land", "reconcile"),
    "reports": ("list", "status", "log", "graph", "events"),
    "clients": ("setup", "hook", "mcp"),
    "agents": ("agent", "coordinate"),
    "intents": ("intent", "work"),
    "conflicts": ("conflicts", "assess"),
}


def _root(
    json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    cwd: Annotated[Path | None, typer.Option(help="Work as if started in this folder.")] = None,
    database: Annotated[Path | None, typer.Option(help="Use this ledger file.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Run a project's checks on coding agents' work in Git worktrees, and merge only what passes.

    --json, --cwd and --database work before or after a command. For details, run `foremerge COMMAND --help`.
    """
    # These options are declared only for help and completion. `main` has already parsed them.


def run_command(session: Session, arguments: list[str]) -> None:
    groups = {name: title for title, names in GROUPS.items() for name in names.split()}
    wanted = [name for name in arguments[:1] if name in groups]
    app = typer.Typer(callback=_root, add_completion=not wanted, rich_markup_mode="markdown")
    for name in wanted or groups:
        file = next((file for file, names in _SHARED_MODULES.items() if name in names), name)
        handler = getattr(import_module(f"gate.cli.commands.{file}"), f"{name}_command")
        if isinstance(handler, typer.Typer):
            app.add_typer(handler, name=name, rich_help_panel=groups[name])
        else:
            app.command(name, rich_help_panel=groups[name])(handler)
    program = "fmg" if Path(sys.argv[0]).name == "fmg" else "foremerge"
    command = typer.main.get_group(app)
    # Typer would list all plain commands before those that have subcommands.
    command.commands = {name: command.commands[name] for name in wanted or groups}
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
