"""The shell lines that `make` or `just` would reach for some targets, read from the file's text alone."""

import re
from collections import defaultdict


def recipe_lines(text: str, targets: list[str]) -> list[str]:
    """The lines of `targets` (or of the first target) and of their prerequisites, simple variables filled in."""
    variables = {"MAKE": "make", "CURDIR": "."}
    prerequisites: dict[str, list[str]] = defaultdict(list)
    recipes: dict[str, list[str]] = defaultdict(list)
    current: list[str] = []

    def expanded(line: str) -> str:
        reference = r"(?<!\$)\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}"
        return re.sub(reference, lambda match: variables.get(match[1] or match[2], match[0]), line)[:10_000]

    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if line[:1] in ("\t", " "):
            for target in current:
                recipes[target].append(line.strip())
        elif assignment := re.match(r"(?:export\s+)?(\w+)\s*(?::{1,2}|\?)?=\s*(.*)", line):
            variables[assignment[1]] = expanded(assignment[2]).strip().strip("\"'")
        elif rule := re.match(r"([^#:=]+)::?([^;#]*)(?:;(.*))?", expanded(line)):
            current = rule[1].lstrip("@").split()
            for target in current:
                prerequisites[target] += rule[2].split()
                recipes[target] += [rule[3].strip()] if rule[3] else []

    default = variables.get("DEFAULT_GOAL") or next((name for name in prerequisites if name[0] not in ".%"), "")
    reached = list(dict.fromkeys(targets or [default]))
    for target in reached:
        reached += [name for name in dict.fromkeys(prerequisites[target]) if name not in reached]
    lines = (line for target in reversed(reached) for line in recipes[target])
    return [expanded(line).lstrip("@+-").replace("$$", "$") for line in lines]
