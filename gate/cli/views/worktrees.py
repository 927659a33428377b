"""Every worktree on one screen."""

import os

from checks.text import count, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.verification import coloured
from gate.reports.worktrees import Line, Listing

_HEADER = ["TASK", "BRANCH", "AHEAD", "BEHIND", "UNCOMMITTED", "READY", "VERDICT", "MERGE", "WORKTREE", "NOTE"]


def show_listing(console: Console, listing: Listing) -> None:
    """A column with nothing in it is left out."""
    rows = [_row(line) for line in listing.worktrees]
    if not rows:
        console.say("There are no worktrees. `foremerge task NAME` makes one.")
        return
    header = [title if any(cells) else "" for title, cells in zip(_HEADER, zip(*rows, strict=True), strict=True)]
    console.table(rows, header)


def _row(line: Line) -> list[Cell]:
    notes = {
        "agent running": line.agent_running,
        "locked": line.locked,
        f"{line.operation} under way": line.operation,
        line.problem or "": line.problem,
    }
    return [
        line.task or "",
        line.branch or f"(detached at {(line.commit or '')[:8]})",
        "" if line.ahead is None else str(line.ahead),
        "" if line.behind is None else str(line.behind),
        Styled(count(line.uncommitted, "file"), "yellow") if line.uncommitted else "",
        "" if line.ready is None else "yes" if line.ready else Styled("no", "yellow"),
        _verdict(line),
        _prospect(line),
        min(line.worktree, os.path.relpath(line.worktree), key=len),
        ", ".join(note for note, applies in notes.items() if applies),
    ]


def _verdict(line: Line) -> Cell:
    if not (last := line.last_verification):
        return ""
    return coloured(last.verdict) if last.current else Styled(f"{last.verdict} (stale)", "dim")


def _prospect(line: Line) -> Cell:
    if line.landed == "yes":
        return Styled("landed", "green")
    if line.conflicts is not None:
        return Styled(f"conflict: {format_list(line.conflicts, 1)}".removesuffix(": "), "red")
    if line.landed in (None, "empty"):
        return ""
    return Styled(f"{line.parent} is gone" if line.ahead is None else "clean" if line.ahead else "reverted", "dim")
