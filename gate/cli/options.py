"""Options and arguments that several commands share."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer import Argument, Option

from checks.errors import GateError
from checks.text import bounded
from gate.cli.session import Session
from gate.conflicts.scopes import KINDS, OPERATIONS, parse_scope
from gate.ledger.scope import Scope

NAME_HELP = "A task name, branch, worktree path or changeset id."
NAME_OR_HERE_HELP = f"{NAME_HELP} Default: this worktree."
_OVERRIDES_PANEL = "Overrides (for people, not agents)"
# One entry for each flag of `Overrides`.
_ALLOW_HELP = {
    "allow_unverified": "Accept UNVERIFIED work, except changed tests.",
    "allow_failed": "Accept FAILED work.",
    "allow_protected": "Use this commit's foremerge.toml, and accept protected or copied files.",
    "allow_high_conflicts": "Accept despite open HIGH conflicts, or undoing landed work.",
    "allow_test_changes": "Approve changes to what existing tests expect.",
}


class Context(typer.Context):
    obj: Session


def allow_option(field: str) -> Any:
    return Option(f"--{field.replace('_', '-')}", help=_ALLOW_HELP[field], rich_help_panel=_OVERRIDES_PANEL)


def with_overrides(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `overrides` parameter with the `--allow-*` flags and `--override-reason`."""
    from gate.accept.policy import Overrides

    @wraps(command)
    def wrapper(reason: str | None, **arguments: Any) -> None:
        flags = {field: arguments.pop(field) for field in _ALLOW_HELP}
        command(**arguments, overrides=Overrides(**flags, reason=reason))

    parameters = dict(inspect.signature(command).parameters)
    template = parameters.pop("overrides")
    for field in _ALLOW_HELP:
        parameters[field] = template.replace(name=field, default=False, annotation=Annotated[bool, allow_option(field)])
    parameters["reason"] = template.replace(name="reason", default=None, annotation=OverrideReason)
    wrapper.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return wrapper


OverrideReason = Annotated[
    str | None, Option("--override-reason", help="Required with any --allow flag.", rich_help_panel=_OVERRIDES_PANEL)
]
Name = Annotated[str | None, Argument(metavar="[NAME]", help=NAME_OR_HERE_HELP)]
Clean = Annotated[bool, Option("--clean", help="Verify HEAD in a clean checkout, not in this worktree.")]
Limit = Annotated[int, Option(help="List at most this many.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]


AgentId = Annotated[str | None, Option("--agent", metavar="ID", help="An id or a name. Default: this worktree's.")]
IntentId = Annotated[str | None, Option("--intent", metavar="ID", help="Default: this worktree's.")]
IntentArgument = Annotated[str | None, Argument(metavar="[INTENT]", help="An id or prefix. Default: this worktree's.")]
_SCOPE_HELP = f"What the work changes. Repeatable. Kinds: {', '.join(KINDS)}. Operations: {', '.join(OPERATIONS)}."
Scopes = Annotated[list[str] | None, Option("--scope", metavar="KIND:KEY=OP", help=_SCOPE_HELP)]
Reason = Annotated[str, Option(help="Why. Stored in the ledger.")]


def scopes_from(texts: list[str] | None) -> list[Scope]:
    return [parse_scope(text) for text in texts or ()]


def json_from(flag: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(bounded(flag, text))
    except (ValueError, RecursionError) as error:
        raise GateError("INVALID_INPUT", f"{flag} is not valid JSON: {error}") from None
