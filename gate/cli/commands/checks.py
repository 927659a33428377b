"""The `checks` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from checks.config import editing
from checks.config.registry import FILE_NAME, Command, Policy, format_command
from gate.cli.console import Console, Styled
from gate.cli.options import Context
from gate.registry import RegistryListing, list_registry

checks_command = Typer(help="Show and edit the checks in foremerge.toml.")

Name = Annotated[str, Argument(help="The check's name.")]


@checks_command.command("list")
def list_(ctx: Context) -> None:
    """List the active checks."""
    ctx.obj.reply(list_registry(ctx.obj.workspace), _show_listing)


@checks_command.command("set")
def set_(
    ctx: Context,
    name: Name,
    argv: Annotated[list[str], Argument(metavar="-- ARGV...", help="The command. One quoted line is a shell command.")],
    timeout_seconds: Annotated[int | None, Option(min=1, max=86400, help="The default is 300.")] = None,
) -> None:
    """Add a check, or change its command."""
    is_shell_line = len(argv) == 1 and " " in argv[0] and not (ctx.obj.workspace.repo.root / argv[0]).is_file()
    command: Command = argv[0] if is_shell_line else argv
    with _editing(ctx, f"{name} runs `{format_command(command)}`") as root:
        editing.set_check(root, name, command, timeout_seconds)


@checks_command.command()
def remove(ctx: Context, name: Name) -> None:
    """Remove a check."""
    with _editing(ctx, f"{name} is removed") as root:
        editing.remove_check(root, name)


@checks_command.command()
def policy(ctx: Context, policy: Annotated[Policy | None, Argument(help="Leave it out to show it.")] = None) -> None:
    """Show or set the policy.

    The advisory policy accepts work as UNVERIFIED if no check can run on it.
    """
    if policy is None:
        active = list_registry(ctx.obj.workspace).policy
        ctx.obj.reply({"policy": active}, lambda console, _: console.say(active))
        return
    with _editing(ctx, f"the policy is {policy}") as root:
        editing.set_policy(root, policy)


@contextmanager
def _editing(ctx: Context, change: str) -> Iterator[Path]:
    repo = ctx.obj.workspace.repo
    repo.require_worktree()
    yield repo.root
    message = f"In {FILE_NAME}, {change}. It takes effect once it is committed on the trunk."
    ctx.obj.reply({"path": str(repo.root / FILE_NAME), "change": change}, lambda console, _: console.say(message))


def _show_listing(console: Console, listing: RegistryListing) -> None:
    rows = [[each["name"], f"{each['timeout_seconds']:g}s", format_command(each["command"])] for each in listing.checks]
    empty = "No checks are registered. Try `foremerge init` or `foremerge checks set NAME -- COMMAND`."
    console.table(rows, ["CHECK", "TIMEOUT", "COMMAND"], empty=empty)
    if listing.source == "trunk":
        console.say(Styled(f"From {listing.trunk} at {(listing.trunk_commit or '')[:8]}; {listing.policy}", "dim"))
    elif listing.source == "working-copy":
        console.say(f"These are from the file on disk. Commit {FILE_NAME} on the trunk to activate them.")
    if listing.differs_on_disk:
        console.notes(f"{FILE_NAME} in this worktree differs from the active one.")
