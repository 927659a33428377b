"""Writes text for people. Escape sequences and markup in that text have no effect."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TextIO

from checks.text import one_line, printable

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33", "cyan": "36"}


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Styled
Row = Sequence[Cell]
_NOTE = Styled("Note:", "yellow")


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._colours = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def say(self, *parts: Cell) -> None:
        """Write the non-empty parts on one line, separated by spaces."""
        self._write(" ".join(self._painted(part) for part in parts if _text(part)))

    def quote(self, text: str, prefix: str = "") -> None:
        """Write multi-line text, such as a check's output, with `prefix` before each line."""
        for line in printable(text).split("\n"):
            self._write(self._painted(Styled(prefix, "dim")) + line)

    def notes(self, *notes: str | None, label: Styled = _NOTE) -> None:
        for note in filter(None, notes):
            self.say(label, note)

    def next_step(self, step: str | None) -> None:
        self.notes(step, label=Styled("Next:", "bold"))

    def table(self, rows: Iterable[Row], header: Sequence[str] = (), indent: str = "", empty: str = "") -> None:
        """Write aligned columns, or `empty` if there are no rows. Nothing is cut or wrapped, so ids can be copied."""
        lines = list(rows)
        if empty and not lines:
            lines = [[empty]]
        elif header:
            lines.insert(0, [Styled(title, "dim") for title in header])
        widths = [max(len(_text(cell)) for cell in column) for column in zip(*lines, strict=True)]
        for line in lines:
            cells = zip(line, widths, strict=True)
            padded = (self._painted(cell) + " " * (width - len(_text(cell))) for cell, width in cells if width)
            self._write((indent + "  ".join(padded)).rstrip())

    def facts(self, facts: Mapping[str, str | Sequence[str] | None]) -> None:
        """Show each name with its values, one value per line. Empty values are skipped."""
        rows: list[list[Cell]] = []
        for name, value in facts.items():
            lines = value.splitlines() if isinstance(value, str) else value or ()
            rows += [[Styled("" if number else name, "dim"), line] for number, line in enumerate(lines)]
        self.table(rows, indent="  ")

    def _painted(self, cell: Cell) -> str:
        if self._colours and isinstance(cell, Styled) and cell.text:
            return f"\x1b[{_CODES[cell.style]}m{_text(cell)}\x1b[0m"
        return _text(cell)

    def _write(self, line: str) -> None:
        print(line, file=self._stream, flush=True)


def _text(cell: Cell) -> str:
    return one_line(cell.text if isinstance(cell, Styled) else cell)
