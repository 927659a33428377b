"""What `make` or `just` would reach for some targets, read from the files' text alone."""

import re
from collections import defaultdict

_MAX_TARGETS = 500


class Recipes:
    """The rules of a Makefile or a justfile, and of those that it includes."""

    def __init__(self) -> None:
        self._variables = {"MAKE": "make", "CURDIR": ".", "SHELL": "sh"}
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._lines: dict[str, list[str]] = defaultdict(list)

    def read(self, text: str) -> list[str]:
        """Take in one file. Returns those that it includes, with `*` for whatever cannot be known."""
        current: list[str] = []
        included: list[str] = []
        for line in re.sub(r"\\\r?\n", " ", text).splitlines():
            if include := re.match(r" *(?:[-s]?include|import\??)[ \t]+([^#]+)", line):
                names = re.sub(r"\$\(wildcard ([^)]*)\)", r"\1", self._expanded(include[1]))
                included += [name.strip("'\"") for name in re.sub(r"\$[({][^)}]*[)}]", "*", names).split()]
            elif line[:1] in ("\t", " "):
                for target in current:
                    self._lines[target].append(line.strip())
            elif assignment := re.match(r"(?:export\s+)?([\w.]+)\s*(?::{1,2}|\?)?=\s*([^#]*)", line):
                self._variables[assignment[1]] = self._expanded(assignment[2]).strip().strip("\"'")
            elif rule := re.match(r"([^#:=]+)::?([^;#]*)(?:;(.*))?", self._expanded(line)):
                current = rule[1].lstrip("@").split()
                for target in current:
                    self._prerequisites[target] += rule[2].split()
                    self._lines[target] += [rule[3].strip()] if rule[3] else []
        return included

    def lines(self, targets: list[str]) -> list[str]:
        """The shell lines of `targets`, or of the default one, and of their prerequisites."""
        reached = self._reached(targets)
        lines = (line for target in reversed(reached) for line in self._rule(target)[1])
        return [self._expanded(line).lstrip("@+-").replace("$$", "$") for line in lines]

    def run_only_if_absent(self, targets: list[str]) -> list[str]:
        """The reached targets that make would call up to date for the mere presence of a file of that name."""
        phony = self._prerequisites.get(".PHONY", [])
        rules = ((target, *self._rule(target)) for target in self._reached(targets) if target not in phony)
        return [
            target
            for target, prerequisites, lines in rules
            if any(lines) and not prerequisites and not any(line.lstrip("@-").startswith("mkdir") for line in lines)
        ]

    def _reached(self, targets: list[str]) -> list[str]:
        first = next((name for name in self._prerequisites if name[0] != "." and "%" not in name), "")
        reached = list(dict.fromkeys(targets or [self._variables.get(".DEFAULT_GOAL", first)]))
        for target in reached:
            if len(reached) < _MAX_TARGETS:
                reached += [name for name in dict.fromkeys(self._rule(target)[0]) if name not in reached]
        return reached

    def _rule(self, target: str) -> tuple[list[str], list[str]]:
        """A target's prerequisites and lines, from its own rule or else from a pattern rule."""
        prerequisites, lines, stem = self._prerequisites.get(target, []), self._lines.get(target, []), ""
        for pattern in () if lines else (name for name in self._lines if "%" in name):
            before, _, after = pattern.partition("%")
            if target.startswith(before) and target.endswith(after):
                stem, lines = target[len(before) :].removesuffix(after), self._lines[pattern]
                prerequisites = prerequisites + [name.replace("%", stem) for name in self._prerequisites[pattern]]
                break
        automatic = {"$@": target, "$*": stem, "$<": next(iter(prerequisites), "")}
        return prerequisites, [re.sub(r"(?<!\$)\$[@*<]", lambda match: automatic[match[0]], line) for line in lines]

    def _expanded(self, line: str) -> str:
        reference = r"(?<!\$)\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}"
        return re.sub(reference, lambda match: self._variables.get(match[1] or match[2], match[0]), line)[:10_000]


def recipe_lines(text: str, targets: list[str]) -> list[str]:
    recipes = Recipes()
    recipes.read(text)
    return recipes.lines(targets)
