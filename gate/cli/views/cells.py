"""Formats single values for a table or a line."""

from gate.cli.console import Styled

_COLOURS = {"VERIFIED": "green", "passed": "green", "FAILED": "red", "failed": "red", "timeout": "red", "HIGH": "red"}


def coloured(word: str) -> Styled:
    """Return a verdict, a check's status or a conflict's severity in its colour."""
    return Styled(word, _COLOURS.get(word, "yellow"))


def brief(text: str, width: int = 60) -> str:
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def format_timestamp(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")
