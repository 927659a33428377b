"""Tracks the working folder through the `cd`, `pushd` and `popd` commands of shell text."""

from typing import NamedTuple

from checks.commands.shell import SimpleCommand
from checks.files.checkout import joined

ANYWHERE = "*"
_MAX_OTHERS = 8


class Position(NamedTuple):
    cwd: str
    others: tuple[str, ...] = ()
    """The folders that the shell might be in instead. `ANYWHERE` means any folder."""
    stack: tuple["Position", ...] = ()
    """Where `popd` returns to, if anywhere. That position has the rest of the stack."""


class Folders:
    def __init__(self, cwd: str) -> None:
        self._positions: dict[tuple[int, ...], Position] = {(): Position(cwd)}
        self._previous = Position(cwd, (ANYWHERE,))

    def of(self, subshells: tuple[int, ...]) -> Position:
        enclosing = (subshells[:depth] for depth in range(len(subshells), -1, -1))
        return next(self._positions[shell] for shell in enclosing if shell in self._positions)

    def apply(self, command: SimpleCommand) -> None:
        name, *words = command.words
        if name not in ("cd", "pushd", "popd"):
            return
        here = self.of(command.subshells)
        target = words[-1] if words else "~"
        if name == "popd" and here.stack and not words:
            there = here.stack[0]
        elif target == "-":
            there = self._previous._replace(stack=here.stack)
        elif name == "popd" or target.startswith(("~", "+")) or any(mark in target for mark in "$`*"):
            there = here._replace(others=(ANYWHERE,))
        else:
            others = tuple(each if each == ANYWHERE else joined(each, target) for each in here.others)
            there = Position(joined(here.cwd, target), others, here.stack)
        if name == "pushd":
            there = there._replace(stack=(here,))
        if command.is_conditional:
            others = tuple(dict.fromkeys([*there.others, here.cwd, *here.others]))
            there = there._replace(others=others if len(others) <= _MAX_OTHERS else (ANYWHERE,))
        self._previous = here
        self._positions[command.subshells] = there
