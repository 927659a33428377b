"""Turns a tomllib or pydantic error into one message that names the key and the likely fix."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import ValidationError

from checks.errors import GateError
from checks.files.nesting import parse_toml

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a table",
    "float_type": "a number",
    "list_type": "a list",
    "model_type": "a table",
    "string_type": "a string",
}


def read_toml(content: bytes, source: str, code: str) -> dict[str, Any]:
    try:
        return parse_toml(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise GateError(code, f"{source} is not UTF-8 text", "Save it as UTF-8.") from None
    except ValueError as error:
        raise GateError(code, f"{source} is not valid TOML: {error}{_quoted_line(content, str(error))}") from None


def _quoted_line(content: bytes, message: str) -> str:
    position = re.search(r"at line (\d+)", message)
    if not position:
        return ""
    line = content.decode("utf-8-sig").split("\n")[int(position[1]) - 1].strip()
    non_ascii = next((character for character in line if not character.isascii()), None)
    note = f"\n  It contains U+{ord(non_ascii):04X} {unicodedata.name(non_ascii, '')}" if non_ascii else ""
    return f"\n  {line[:200]}{note}"


def nearest(word: str, valid: Iterable[str]) -> str:
    """Return `did you mean ...?`, or list the valid words if none is similar."""
    words = list(valid)
    close = difflib.get_close_matches(word.lower(), words, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"valid here: {', '.join(words[:20]) or 'nothing'}"


def dotted(location: Sequence[int | str]) -> str:
    parts = (str(part) for part in location if part != "[key]" and not isinstance(part, int))
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part[:80]) for part in parts)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    expected = _EXPECTED.get(problem["type"])
    message = f"should be {expected}" if expected else problem["msg"].removeprefix("Value error, ")
    message = "is missing" if problem["type"] == "missing" else message
    key = dotted(problem["loc"])
    return f"{key}: {message.removeprefix('Input ')}" if key else message
