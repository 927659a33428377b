"""Finds the shell lines that `make` or `just` would run for some targets, without running either."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from checks.commands.invocations import Files, Invocation, Line
from checks.commands.options import all_options, working_folder
from checks.files.checkout import joined

TASK_FILES = {"make": ["GNUmakefile", "makefile", "Makefile"], "just": ["justfile", "Justfile", ".justfile"]}
_MAX_TARGETS = 500


class FileTarget(NamedTuple):
    """A make target that would not run if this path existed."""

    path: str


class Recipes:
    """The rules of a Makefile or a justfile, and of the files that it includes."""

    def __init__(self) -> None:
        self._variables = {"MAKE": "make", "CURDIR": ".", "SHELL": "sh"}
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._lines: dict[str, list[str]] = defaultdict(list)

    def read(self, text: str) -> list[str]:
        """Add the rules of one file. Return the files that it includes, with `*` for each unknown variable."""
        current: list[str] = []
        included: list[str] = []
        for line in re.sub(r"\\\r?\n", " ", text).splitlines():
            if include := re.match(r" *(?:[-s]?include|import\??)[ \t]+([^#]+)", line):
                names = re.sub(r"\$\(wildcard ([^)]*)\)", r"\1", self._expand(include[1]))
                included += [name.strip("'\"") for name in re.sub(r"\$[({][^)}]*[)}]", "*", names).split()]
            elif line[:1] in ("\t", " "):
                for target in current:
                    self._lines[target].append(line.strip())
            elif assignment := re.match(r"(?:export\s+)?([\w.]+)\s*(?::{1,2}|\?)?=\s*([^#]*)", line):
                self._variables[assignment[1]] = self._expand(assignment[2]).strip().strip("\"'")
            elif rule := re.match(r"([^#:=]+)::?([^;#]*)(?:;(.*))?", self._expand(line)):
                current = rule[1].lstrip("@").split()
                for target in current:
                    self._prerequisites[target] += rule[2].split()
                    self._lines[target] += [rule[3].strip()] if rule[3] else []
        return included

    def lines(self, targets: list[str], *, is_make: bool = False) -> list[str]:
        """Return the shell lines of `targets`, or of the default target, and of their prerequisites."""
        selected = self._with_prerequisites(targets)
        lines = [self._expand(line) for target in reversed(selected) for line in self._rule(target)[1]]
        if is_make:
            lines = [_as_shell_expansions(line) for line in lines]
        return [line.replace("$$", "$") for line in lines]

    def run_only_if_absent(self, targets: list[str]) -> list[str]:
        """Return the targets and prerequisites that make would skip if a file of that name existed."""
        phony = self._prerequisites.get(".PHONY", [])
        selected = self._with_prerequisites(targets)
        rules = {target: self._rule(target) for target in selected if target not in phony}
        leaves = {target: lines for target, (needs, lines) in rules.items() if any(lines) and not needs}
        return [name for name in leaves if not any(line.lstrip("@-").startswith("mkdir") for line in leaves[name])]

    def _with_prerequisites(self, targets: list[str]) -> list[str]:
        first = next((name for name in self._prerequisites if name[0] != "." and "%" not in name), "")
        selected = list(dict.fromkeys(targets or [self._variables.get(".DEFAULT_GOAL", first)]))
        for target in selected:
            if len(selected) < _MAX_TARGETS:
                selected += [name for name in dict.fromkeys(self._rule(target)[0]) if name not in selected]
        return selected

    def _rule(self, target: str) -> tuple[list[str], list[str]]:
        """Return a target's prerequisites and lines, from its own rule or else from a pattern rule."""
        prerequisites = self._prerequisites.get(target, [])
        lines = self._lines.get(target, [])
        stem = ""
        patterns = [] if lines else [name for name in self._lines if "%" in name]
        for pattern in patterns:
            before, _, after = pattern.partition("%")
            if target.startswith(before) and target.endswith(after):
                stem = target[len(before) :].removesuffix(after)
                lines = self._lines[pattern]
                prerequisites = prerequisites + [name.replace("%", stem) for name in self._prerequisites[pattern]]
                break
        automatic = {"$@": target, "$*": stem, "$<": next(iter(prerequisites), "")}
        return prerequisites, [re.sub(r"(?<!\$)\$[@*<]", lambda match: automatic[match[0]], line) for line in lines]

    def _expand(self, line: str) -> str:
        reference = r"(?<!\$)\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}"
        return re.sub(reference, lambda match: self._variables.get(match[1] or match[2], match[0]), line)[:10_000]


def _as_shell_expansions(line: str) -> str:
    """Rewrite make's `$(NAME ...)` as `${NAME}`, and `$(shell ...)` as `$(...)`. Only the latter runs a command."""
    count = 1
    while count:
        line, count = re.subn(r"(?<!\$)\$\((?!shell\s)(\w*+)[^()]*\)", lambda match: f"${{{match[1] or '_'}}}", line)
    return line.replace("$(shell ", "$(")


def _as_makefile(justfile: str) -> str:
    """Rewrite each alias as a rule, and drop the parameters of recipes, whose defaults would read as assignments."""
    text = re.sub(r"(?m)^alias +([\w-]+) *:=", r"\1:", justfile)
    return re.sub(r"""(?m)^(@?[\w-]+) (?:"[^"\n]*"|'[^'\n]*'|[^:"'\n])*:(?!=)""", r"\1:", text)


def recipe_lines(text: str, targets: list[str]) -> list[str]:
    recipes = Recipes()
    recipes.read(text)
    return [line.lstrip("@+-") for line in recipes.lines(targets)]


def recipe_steps(call: Invocation, files: Files) -> Iterator[str | Line | FileTarget]:
    """Yield the files that `make` or `just` would read, and the lines that it would run."""
    options, operands = all_options(tuple(word for word in call.argv[1:] if word != "-n"))
    cwd = working_folder(call.cwd, options)
    chosen = [options[name] for name in ("-f", "--file", "--makefile", "--justfile") if name in options]
    paths = [joined(cwd, name) for name in chosen or TASK_FILES[call.program]]
    recipes = Recipes()
    for path in paths:
        yield path
        if "*" in path:
            named = files.named(posixpath.basename(path))
            included = [each for each in named if fnmatchcase(each, path)]
        else:
            content = files.read(path) or ""
            content = _as_makefile(content) if call.program == "just" else content
            included = [joined(cwd, name) for name in recipes.read(content)]
        paths += [name for name in included if name not in paths and name.strip("*/")]
    targets = [word for word in operands if "=" not in word and not word.isdigit()]
    if call.program == "make" and not options.keys() & {"-B", "--always-make"}:
        yield from (FileTarget(joined(cwd, target)) for target in recipes.run_only_if_absent(targets))
    texts = {path: text for path in paths if (text := files.read(path))}
    has_pipefail = any(re.search(r"(?im)^(?:export |set )?\.?shell.*pipefail", text) for text in texts.values())
    for text in recipes.lines(targets, is_make=call.program == "make"):
        command = text.lstrip("@+-")
        source = next((path for path in texts if command in texts[path]), next(iter(texts)))
        is_ignored = "-" in text.removesuffix(command)
        yield Line(command, cwd, source, call.launcher, False, has_pipefail, is_ignored)
