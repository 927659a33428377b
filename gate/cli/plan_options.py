"""Options that the coordination commands share."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.scopes import KINDS, OPERATIONS, parse_scope
from gate.ledger.scope import Scope

AgentId = Annotated[str | None, Option("--agent", metavar="ID", help="An id or a name. Default: this worktree's.")]
IntentId = Annotated[str | None, Option("--intent", metavar="ID", help="Default: this worktree's.")]
IntentArgument = Annotated[
    str | None, Argument(metavar="[INTENT]", help="An id or its start. Default: this worktree's.")
]
Scopes = Annotated[
    list[str] | None,
    Option(
        "--scope",
        metavar="KIND:KEY=OPERATION",
        help=f"Repeatable. Kinds: {', '.join(KINDS)}. Operations: {', '.join(OPERATIONS)}.",
    ),
]
Reason = Annotated[str, Option(help="Why, for the record.")]


def scopes_from(texts: list[str] | None) -> list[Scope]:
    return [parse_scope(text) for text in texts or ()]


def json_from(flag: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(bounded(flag, text))
    except (ValueError, RecursionError) as error:
        raise GateError("INVALID_INPUT", f"{flag} is not valid JSON: {error}") from None
