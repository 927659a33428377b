"""Limits the size of untrusted text, and formats text safely for display."""

import re
from collections.abc import Sequence

from checks.errors import GateError

MAX_TEXT_BYTES = 64 * 1024

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def bounded(field: str, value: str, *, required: bool = False) -> str:
    """Return `value`. Raise if it is too long, or if it is required and blank."""
    if len(value.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise GateError("RESOURCE_LIMIT", f"{field} is longer than 64 KiB", "Shorten it.")
    if required and not value.strip():
        raise GateError("INVALID_INPUT", f"{field} is empty")
    return value


def printable(text: str) -> str:
    """Remove terminal escape sequences, and escape other control characters except newlines and tabs."""
    if text.isprintable():
        return text
    plain = re.sub(_ESCAPE_SEQUENCE, "", text.replace("\r\n", "\n"))
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1].replace("udc", "x"), plain)


def one_line(text: str) -> str:
    """Make a name or path printable, and escape its newlines too."""
    return printable(text).replace("\n", "\\n")


def format_list(names: Sequence[str], limit: int = 5) -> str:
    """Format names as `a, b, c and 4 more`."""
    shown = ", ".join(map(one_line, names[:limit]))
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"
