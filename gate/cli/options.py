"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

_FOR_PEOPLE = "Overrides, for people"

Clean = Annotated[bool, Option("--clean", help="Judge HEAD in the gate's own checkout, not in this worktree.")]
Limit = Annotated[int, Option(help="The most to list.")]
AllowProtected = Annotated[
    bool, Option("--allow-protected", help="Run the candidate's own registry.", rich_help_panel=_FOR_PEOPLE)
]
AllowUnverified = Annotated[
    bool, Option("--allow-unverified", help="Accept UNVERIFIED work.", rich_help_panel=_FOR_PEOPLE)
]
AllowFailed = Annotated[bool, Option("--allow-failed", help="Accept FAILED work.", rich_help_panel=_FOR_PEOPLE)]
AllowHighConflicts = Annotated[
    bool, Option("--allow-high-conflicts", help="Accept despite open HIGH conflicts.", rich_help_panel=_FOR_PEOPLE)
]
OverrideReason = Annotated[str | None, Option(help="Why, for the record.", rich_help_panel=_FOR_PEOPLE)]


Name = Annotated[
    str | None,
    Argument(metavar="[NAME]", help="A task, branch, worktree path or changeset id. Default: this worktree."),
]
