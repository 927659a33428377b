"""Writes text for people. Whatever it is given is shown as text: no escape or markup in it takes effect."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from checks.text import one_line, printable

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33", "cyan": "36"}


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Styled


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._colours = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def say(self, *parts: Cell) -> None:
        """One line, the parts joined by spaces. Empty parts are left out."""
        self._write(" ".join(self._painted(part) for part in parts if _text(part)))

    def quote(self, text: str, prefix: str = "") -> None:
        """Text of many lines, such as a check's output, each line behind `prefix`."""
        for line in printable(text).split("\n"):
            self._write(self._painted(Styled(prefix, "dim")) + line)

    def table(self, rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), indent: str = "") -> None:
        """Aligned columns. Nothing is cut or wrapped, so ids and paths can be copied."""
        lines = [*([[Styled(title, "dim") for title in header]] if header else []), *rows]
        widths = [max(len(_text(cell)) for cell in column) for column in zip(*lines, strict=True)]
        for line in lines:
            cells = zip(line, widths, strict=True)
            padded = (self._painted(cell) + " " * (width - len(_text(cell))) for cell, width in cells if width)
            self._write((indent + "  ".join(padded)).rstrip())

    def _painted(self, cell: Cell) -> str:
        if self._colours and isinstance(cell, Styled) and cell.text:
            return f"\x1b[{_CODES[cell.style]}m{_text(cell)}\x1b[0m"
        return _text(cell)

    def _write(self, line: str) -> None:
        print(line, file=self._stream, flush=True)


def _text(cell: Cell) -> str:
    return one_line(cell.text if isinstance(cell, Styled) else cell)
