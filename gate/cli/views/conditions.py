"""A piece of work's condition as text, for `list` and `status`."""

from collections.abc import Iterable

from checks.text import count, format_list
from gate.cli.console import Console, Styled
from gate.cli.views.cells import coloured
from gate.reports.conditions import NEEDS_PERSON, Condition, State

_MAX_PATHS = 20
_STYLES: dict[State, str] = {
    "failed": "red",
    "failed to land": "red",
    "verified": "green",
    "approved": "green",
    "accepted": "green",
    "landed": "green",
    "delivered": "green",
    "no work": "dim",
}


def state_cell(condition: Condition) -> Styled:
    return Styled(condition.state, _STYLES.get(condition.state, "yellow" if condition.needs_person else "cyan"))


def conflicts_cell(condition: Condition) -> Styled | str:
    return Styled(condition.conflicts, "yellow") if condition.conflicts else ""


def verdict_cell(verdict: str, *, is_stale: bool) -> Styled:
    return Styled(f"{verdict} (stale)", "dim") if is_stale else coloured(verdict)


def show_needs(console: Console, conditions: Iterable[Condition], uncompared_pairs: int) -> None:
    """Show why each piece of work needs a person, and what to run."""
    newest_first = sorted((each for each in conditions if each.needs_person), key=lambda each: each.at, reverse=True)
    urgent = sorted(newest_first, key=lambda each: each.urgency)
    if urgent:
        console.say(Styled("Needs a person", "bold"))
    for condition in urgent:
        console.say(" ", f"{condition.name}:", state_cell(condition))
        for flag in condition.flags:
            if flag.state in NEEDS_PERSON:
                console.say("   ", flag.detail.partition("\n")[0])
                if flag.paths:
                    console.say("     ", Styled(format_list(flag.paths, _MAX_PATHS), "dim"))
        if command := condition.flags[0].command:
            console.say("   ", Styled(f"$ {command}", "dim"))
    if urgent:
        console.say()
    if uncompared_pairs:
        console.notes(f"{count(uncompared_pairs, 'pair')} of branches not compared yet. Run this again to go on.")
