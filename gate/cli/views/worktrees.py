"""The table of worktrees, for `list`."""

import os

from checks.text import count
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.conditions import conflicts_cell, show_needs, state_cell, verdict_cell
from gate.reports.worktrees import WorktreeList, WorktreeRow

_READY: dict[bool | None, Cell] = {None: "", True: "yes", False: Styled("no", "yellow")}
_HEADER = ["TASK", "BRANCH", "STATE", "AHEAD", "BEHIND", "UNCOMMITTED", "READY", "VERDICT", "MERGE", "WORKTREE", "NOTE"]


def show_listing(console: Console, listing: WorktreeList) -> None:
    """Show what needs a person, and then the table without its empty columns."""
    lines = sorted(listing.worktrees, key=lambda line: line.condition.urgency)
    show_needs(console, [line.condition for line in lines] + listing.without_worktree, listing.uncompared_pairs)
    rows = [_row(line) for line in lines]
    header = [title if any(row[column] for row in rows) else "" for column, title in enumerate(_HEADER)]
    console.table(rows, header, empty="There are no worktrees. `foremerge task NAME` creates one.")


def _row(line: WorktreeRow) -> list[Cell]:
    notes = {
        "agent working": line.agent_running and line.condition.state != "agent working",
        "locked": line.locked,
        f"{line.operation} in progress": line.operation,
        line.problem or "": line.problem,
    }
    return [
        line.task or "",
        line.branch or f"(detached at {(line.commit or '')[:8]})",
        state_cell(line.condition),
        "" if line.ahead is None else str(line.ahead),
        "" if line.behind is None else str(line.behind),
        Styled(count(line.uncommitted, "file"), "yellow") if line.uncommitted else "",
        _READY[line.ready],
        _verdict(line),
        _merge_state(line),
        min(line.worktree, os.path.relpath(line.worktree), key=len),
        ", ".join(note for note, applies in notes.items() if applies),
    ]


def _verdict(line: WorktreeRow) -> Cell:
    if not (last := line.last_verification):
        return ""
    # A failure is still the work's state after an edit.
    return verdict_cell(last.verdict, is_stale=last.is_stale and line.condition.state != "failed")


def _merge_state(line: WorktreeRow) -> Cell:
    if line.landed == "yes":
        return Styled("landed", "green")
    if line.condition.conflicts:
        return conflicts_cell(line.condition)
    if line.landed in (None, "empty"):
        return ""
    if line.ahead is None:
        return Styled(f"{line.parent} is gone", "dim")
    if line.condition.state == "failed to land":
        return ""
    return Styled("clean" if line.ahead else "reverted", "dim")
