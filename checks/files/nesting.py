"""Refuses documents that are nested so deeply that their parser would exhaust the memory or the stack."""

import re
from itertools import accumulate
from typing import Any

MAX_TOML_DEPTH = 32
MAX_YAML_DEPTH = 1000

# The closing quotes are optional, so that an unclosed string is scanned only once.
_TOML_TEXT = (
    r'(?s)"""(?:[^"\\]+|\\.|"(?!""))*"{0,5}'
    r"|'''(?:[^']+|'(?!''))*'{0,5}"
    r'|"(?:[^"\\\n]+|\\.)*"?'
    r"|'[^'\n]*'?"
    r"|#[^\n]*"
)


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, or raise ValueError. tomllib's memory grows with the square of the number of parts in a key."""
    import tomllib

    structure = re.sub(_TOML_TEXT, "", text)
    if re.search(rf"(?:\.[^.=,\n]*){{{MAX_TOML_DEPTH}}}", structure):
        raise ValueError(f"a key is nested too deeply: the limit is {MAX_TOML_DEPTH} dotted parts")
    if _bracket_depth(structure) > MAX_TOML_DEPTH:
        raise ValueError(f"a value is nested too deeply: the limit is {MAX_TOML_DEPTH} levels")
    return tomllib.loads(text)


def shallow_yaml(text: str) -> str:
    """Return `text`, or raise ValueError if it could overflow the stack of PyYAML's C loader."""
    if _bracket_depth(text) > MAX_YAML_DEPTH or re.search(rf"(?m)^ *(?:[-?:][ \t]+){{{MAX_YAML_DEPTH}}}", text):
        raise ValueError(f"a value is nested too deeply: the limit is {MAX_YAML_DEPTH} levels")
    return text


def _bracket_depth(text: str) -> int:
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", text)), default=0)
